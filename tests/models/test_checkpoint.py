import pytest
import torch

import paracap
from paracap import ParacapError
from paracap.models import Bypass, UpDown
from paracap.models.base.checkpoint import read


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return (self.path.touch, ())


def test_a_checkpoint_is_plain_values_and_enough_to_caption(trained, scene_store):
    saved = torch.load(trained / "best.ckpt", weights_only=True)["paracap"]
    assert (saved["format"], saved["architecture"]) == (2, "paracap.models.Bypass")
    assert saved["spec"]["vocabulary"] == scene_store.vocabulary.words
    assert saved["spec"]["feature_source"] == scene_store.feature_source
    assert (len(saved["spec"]["tags"]), saved["decoding"]["method"]) == (17, "greedy")


def test_lightnings_own_way_of_loading_works(trained):
    assert Bypass.load_from_checkpoint(trained / "last.ckpt", dropout=0.25).hparams["dropout"] == 0.25
    with pytest.raises(ParacapError, match="not a UpDown"):
        UpDown.load_from_checkpoint(trained / "last.ckpt")


def test_a_pickled_object_is_never_run(tmp_path):
    torch.save({"paracap": Trap(tmp_path / "sprung")}, tmp_path / "trap.ckpt")
    with pytest.raises(ParacapError, match="never loaded"):
        paracap.load(tmp_path / "trap.ckpt")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"format": 3}, "format 3.*Upgrade"),
        ({"architecture": "gone.Model"}, "gone.Model.*is not imported unasked"),
    ],
)
def test_a_checkpoint_that_cannot_be_opened_says_why(trained, tmp_path, entry, message):
    checkpoint = torch.load(trained / "best.ckpt", weights_only=True)
    checkpoint["paracap"] |= entry
    torch.save(checkpoint, tmp_path / "other.ckpt")
    with pytest.raises(ParacapError, match=message):
        paracap.load(tmp_path / "other.ckpt")


def test_other_files_are_named_for_what_they_are(trained, tmp_path):
    (tmp_path / "cut.ckpt").write_bytes((trained / "best.ckpt").read_bytes()[:5000])
    torch.save({"state_dict": {}}, tmp_path / "foreign.ckpt")
    for path, message in [
        (tmp_path / "cut.ckpt", "cut off"),
        (tmp_path / "foreign.ckpt", "not written by paracap"),
        (tmp_path / "absent.ckpt", "Check the path"),
        (trained, r"Did you mean .*best\.ckpt"),
    ]:
        with pytest.raises(ParacapError, match=message):
            paracap.load(path)


def test_a_flipped_bit_is_refused_or_changes_nothing(tmp_path):
    own = {"format": 2, "architecture": "a.B", "spec": {}, "decoding": {}, "phase": "cross_entropy"}
    saved = {"state_dict": {"weight": torch.arange(9.0) + 0.5}, "hyper_parameters": {}, "paracap": own}
    torch.save(saved, path := tmp_path / "small.ckpt")
    data, refusals = path.read_bytes(), []
    for place in range(len(data)):
        path.unlink()
        path.write_bytes(data[:place] + bytes([data[place] ^ 0x10]) + data[place + 1 :])
        try:
            assert repr(read(path)) == repr(saved)
        except ParacapError as error:
            refusals.append(str(error))
    assert len(refusals) > len(data) / 2
    assert all("small.ckpt is" in message and "damaged" in message for message in refusals)
