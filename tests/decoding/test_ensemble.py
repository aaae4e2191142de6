import json

import pytest
import torch
from torch.testing import assert_close

import paracap
from paracap import Captioner, ParacapError
from paracap.captioning.backends.checkpoint import CheckpointBackend
from paracap.cli.main import main
from paracap.decoding import Decoding, Ensemble
from paracap.decoding.policy import trace
from tests import tiny
from tests.decoding.test_decoders import METHODS, REGIONS, lively


def ensemble(*models):
    return Ensemble([model.generator for model in models]).generator


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", [*tiny.FAMILIES, "subwords"])
def test_an_ensemble_of_a_model_with_itself_equals_the_model(name, method):
    model, settings = lively(name), Decoding(method, trigram_penalty=2, candidates=3, max_words=3)
    together = ensemble(model, model, model).generate(REGIONS, settings)
    assert together.sentences() == model.generate(REGIONS, settings).sentences()


def test_words_and_stops_have_the_mean_of_the_members_probabilities():
    models = [lively(name) for name in ("bypass", "transformer", "image_flat", "latent")]
    regions, paragraphs = tiny.regions(), tiny.paragraphs()
    together, *apart = (trace(one, regions, paragraphs) for one in (ensemble(*models).policy, *models))
    assert_close(together.log_probs.exp(), torch.stack([one.log_probs.exp() for one in apart]).mean(0))
    assert_close(
        together.stop_logits.sigmoid(), torch.stack([one.stop_logits.sigmoid() for one in apart]).mean(0)
    )
    assert_close(together.attention, (apart[0].attention + apart[1].attention) / 2)


@pytest.mark.parametrize("method", METHODS)
def test_all_architectures_write_together_within_the_fewest_topics(method):
    models = [lively(name, tiny.spec(sentences=2 if name == "cae_lstm" else 4)) for name in tiny.FAMILIES]
    captioner = Captioner(CheckpointBackend([*models, lively("latent")]))
    captions = captioner.caption(tiny.images(), method=method, stop_threshold=1 - 1e-9)
    assert [len(caption.sentences) for caption in captions] == [2, 2, 2]
    with pytest.raises(ParacapError, match="2 topics"):
        captioner.caption(tiny.images(), method=method, max_sentences=3)


def test_models_of_other_words_or_features_are_refused():
    for other in (tiny.model("subwords"), tiny.model(data=tiny.spec(tiny.WORDS[::-1]))):
        with pytest.raises(ParacapError, match="model 2 numbers its words differently from model 1"):
            CheckpointBackend([tiny.model(), other])
    wider = tiny.spec()
    wider.feature_dim += 1
    with pytest.raises(ParacapError, match="model 2 reads 10 features"):
        CheckpointBackend([tiny.model(), tiny.model(data=wider)])
    with pytest.raises(ParacapError, match="No checkpoint"):
        paracap.load([])


def test_the_command_writes_what_the_call_does(trained, scene_store, tmp_path):
    checkpoint = torch.load(trained / "best.ckpt", weights_only=True)
    checkpoint["state_dict"]["word_head.bias"][5] += 9
    torch.save(checkpoint, other := tmp_path / "other.ckpt")
    first, out = trained / "best.ckpt", tmp_path / "out.json"
    main(["caption", str(first), str(scene_store.path), "--ensemble", str(other), "--out", str(out)])
    expected = paracap.load([first, other]).caption_store(scene_store)
    assert [row["caption"] for row in json.loads(out.read_text())] == list(expected.values())
    assert expected != paracap.load(first).caption_store(scene_store)
