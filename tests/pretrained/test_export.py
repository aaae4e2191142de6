import json
import re
import shutil

import pytest
import yaml
from PIL import Image

import paracap
from paracap import ParacapError
from paracap.cli.main import main
from paracap.models.pretrained import PROMPT
from tests.pretrained.runs import FREE, generated
from tests.running import ROOT, checkpoint, in_process
from tests.vision.samples import photo


@pytest.fixture(scope="module")
def exported(trained, tmp_path_factory):
    out = tmp_path_factory.mktemp("exports") / "bypass"
    main(["export", str(trained / "best.ckpt"), f"--out={out}"])
    return out


def test_an_export_opens_wherever_a_checkpoint_does(exported, trained, scene_store, tmp_path):
    expected = paracap.load(trained / "best.ckpt").caption_store(scene_store)
    main(["caption", str(exported), str(scene_store.path), f"--out={tmp_path}/out.json"])
    assert [row["caption"] for row in json.loads((tmp_path / "out.json").read_text())] == list(
        expected.values()
    )
    assert all(paracap.load(exported).caption_store(scene_store, method="mbr").values())
    flags = [f"--data={scene_store.path}", "--trainer.logger=false"]
    tested = [in_process(["test", f"--ckpt_path={one}", *flags]) for one in (exported, trained / "best.ckpt")]
    assert tested[0] == pytest.approx(tested[1], abs=1e-3)
    settings = {"trainer.fast_dev_run": True}
    paracap.fit(data=scene_store, out=tmp_path / "run", init_from=exported, settings=settings)


def test_it_holds_no_optimiser_and_not_an_earlier_checkpoints_n_grams(tmp_path):
    earlier = ROOT / "tests/release/frozen/cross_entropy/last.ckpt"
    assert checkpoint(earlier)["paracap"]["frequencies"]["keys"][3].numel()
    exported = paracap.export(earlier, tmp_path)
    assert sorted(path.name for path in exported.iterdir()) == [
        "README.md",
        "paracap.json",
        "paracap.safetensors",
    ]
    settings = json.loads((exported / "paracap.json").read_text())
    assert sorted(settings) == ["digest", "hyper_parameters", "paracap"]
    assert paracap.load(exported).model.frequencies is None


def test_the_card_has_the_validations_scores_or_a_stores_with_their_signature(
    exported, trained, scene_store, tmp_path
):
    captioner = paracap.load(exported)
    scored = paracap.export(
        trained / "best.ckpt", tmp_path / "scored", data=scene_store, metrics="bleu,cider"
    )
    for folder, split in [(exported, "val"), (scored, "test")]:
        scores = paracap.score(captioner.caption_store(scene_store, split), scene_store, "bleu,cider")
        card = (folder / "README.md").read_text(encoding="utf-8")
        assert f"| CIDEr | {scores['cider']:.2f} |" in card
        assert scores["signature"] in card
        assert yaml.safe_load(card.split("---")[1])["library_name"] == "paracap"


def test_it_replaces_only_an_export(exported, trained, tmp_path):
    paracap.export(trained / "last.ckpt", shutil.copytree(exported, tmp_path / "earlier"))
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(ParacapError, match="export"):
        paracap.export(trained / "best.ckpt", tmp_path)
    assert (tmp_path / "README.md").read_text() == "mine"


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-1] + bytes([data[-1] ^ 1])])
def test_a_damaged_export_is_named(exported, tmp_path, damage):
    copy = shutil.copytree(exported, tmp_path / "copy")
    (copy / "paracap.safetensors").write_bytes(damage((copy / "paracap.safetensors").read_bytes()))
    with pytest.raises(ParacapError, match="is damaged"):
        paracap.load(copy)


def test_a_hub_id_opens_an_export(exported, scene_store, tmp_path, monkeypatch):
    repository = tmp_path / "models--lab--bypass"
    shutil.copytree(exported, repository / "snapshots" / ("a" * 40))
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("a" * 40)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert paracap.load("lab/bypass").caption_store(scene_store) == paracap.load(exported).caption_store(
        scene_store
    )


def test_a_second_export_keeps_what_the_user_wrote_in_the_card(exported, trained, scene_store, tmp_path):
    card = shutil.copytree(exported, tmp_path / "copy") / "README.md"
    edited = card.read_text(encoding="utf-8").replace("---\n", "---\nlicense: mit\n", 1) + "\nCafé notes.\n"
    card.write_text(edited, encoding="utf-8-sig", newline="\r\n")
    paracap.export(trained / "best.ckpt", card.parent, data=scene_store, metrics="cider")
    text = card.read_text(encoding="utf-8")
    assert (text.startswith("---\nlicense: mit\n"), text.endswith("\nCafé notes.\n")) == (True, True)
    assert ("On the test split" in text, "On the val split" in text) == (True, False)

    for mine in (text.replace("## Scores", "## Scores\nOn my ward."), "A card without marks."):
        card.write_text(mine, encoding="utf-8")
        with pytest.raises(ParacapError, match=r"README\.md may hold text of yours"):
            paracap.export(trained / "best.ckpt", card.parent)
        assert card.read_text(encoding="utf-8") == mine


def test_an_adapter_names_no_folder_and_its_cards_snippets_run(tuned, bases, tmp_path, monkeypatch, capsys):
    folder, base = paracap.export(tuned / "best.ckpt", tmp_path / "adapter"), bases["idefics3"]
    assert json.loads((folder / "paracap.json").read_text())["paracap"]["spec"]["vocabulary"] == []
    assert len({file.stat().st_mode for file in folder.iterdir()}) == 1
    assert not [file for file in folder.iterdir() if base.parent.name.encode() in file.read_bytes()]
    with pytest.raises(ParacapError, match="local folder; give their copy as --extractor"):
        paracap.load(folder)

    monkeypatch.chdir(tmp_path)
    photo().save("photo.jpg")
    card = (folder / "README.md").read_text(encoding="utf-8")
    card = card.replace("path/to/this/folder", str(folder)).replace("path/to/the/base", str(base))
    for snippet in re.findall(r"(?s)```python\n(.*?)```", card):
        capsys.readouterr()
        exec(snippet.replace("max_new_tokens=200", "max_new_tokens=30"), {})
        theirs = " ".join(capsys.readouterr().out.split())
        assert theirs
    ours = paracap.load(folder, extractor=base).caption("photo.jpg", **FREE, max_words=40).text
    assert ours[: len(theirs) - 1] == theirs[:-1] != generated(base, Image.open("photo.jpg"), PROMPT, 30)[:-1]
