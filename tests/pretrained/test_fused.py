"""The tuned decoder and vision tower against transformers' own, and the choice of precision."""

import copy
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import paracap
from paracap import ParacapError, fbgemm, onednn
from paracap.data.batch import Paragraphs
from paracap.decoding import Decoding
from paracap.decoding.policy import trace
from paracap.hub.vision_language import VisionLanguageModel
from paracap.models.kernels.fused_llama import FusedLlama, fastest_decoder
from paracap.models.kernels.switch import tuned as tuned_pass
from paracap.vision import Extractor
from paracap.vision.visual_tokens import VisualTokens
from tests.pretrained.models import TEXTS
from tests.pretrained.runs import fine_tune
from tests.pretrained.test_model import FAMILIES, model_and_batch
from tests.running import logged
from tests.vision.samples import photo


def adapted(store, **arguments):
    model, batch = model_and_batch(store, **arguments)
    for name, parameter in model.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(parameter, std=0.05)
    return model, batch.regions


def assert_traces_agree(model, regions):
    """Along paragraphs that end sentences at different steps, and outgrow the cache's first block."""
    paragraphs = Paragraphs.stack(
        [model.tokenizer.split(f"{text} {text}") for text in TEXTS[: len(regions.mask)]]
    )
    assert paragraphs.lengths.max() > 32
    with tuned_pass(), torch.no_grad():
        assert isinstance(fastest_decoder(model.language), FusedLlama) == onednn.supports(regions.features)
        fused = trace(model, regions, paragraphs)
    plain, real = trace(model, regions, paragraphs), paragraphs.mask
    assert_close([one[real] for one in fused[:2]], [one[real] for one in plain[:2]], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("rank", [0, 4])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_fused_decoder_gives_the_probabilities_of_the_plain_one(stores, family, rank):
    assert_traces_agree(*adapted(stores[family], rank=rank))


def test_weights_that_were_saved_in_16_bits_give_the_same_probabilities(stores):
    model, regions = adapted(stores["idefics3"])
    model.language.cast_base(torch.bfloat16)
    model.language.cast_base(torch.float32)
    assert fbgemm.supports(model.language.head.weight) == fbgemm.supports(torch.eye(2))
    assert_traces_agree(model, regions)


def test_weights_that_need_32_bits_are_not_rounded():
    weights = torch.randn(8, 8, generator=torch.Generator().manual_seed(0))
    assert not fbgemm.supports(weights)
    assert not fbgemm.supports(weights.fill_diagonal_(0))


def test_it_follows_weights_that_change_and_leaves_the_model_fit_to_copy(stores):
    model, regions = adapted(stores["idefics3"])
    assert_traces_agree(model, regions)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.mul_(1.2)
    assert_traces_agree(model, regions)
    assert_traces_agree(copy.deepcopy(model), regions)


@pytest.mark.parametrize("method", ["greedy", "sample", "beam"])
def test_it_writes_what_the_plain_one_does(stores, method):
    (model, regions), decoding = adapted(stores["smolvlm"]), Decoding(method, min_sentences=3, max_words=5)
    written = model.generate(regions, decoding).sentences()
    model.use_tuned_paths = False
    assert written == model.generate(regions, decoding).sentences()


@pytest.mark.parametrize("by_head", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_tuned_tower_gives_the_tokens_of_the_plain_one(bases, family, by_head, monkeypatch):
    monkeypatch.setattr(onednn, "outruns_blas", lambda: by_head)
    extractor = Extractor(bases[family], device="cpu")
    is_packed = any(isinstance(one, onednn.PackedLinear) for one in extractor.network.modules())
    assert is_packed == onednn.supports(torch.empty(0))
    tokens = extractor(photo()).features
    extractor.network = VisualTokens(VisionLanguageModel(bases[family]), None)
    np.testing.assert_allclose(tokens, extractor(photo()).features, atol=1e-5, rtol=1e-4)


def test_bfloat16_is_chosen_where_the_device_has_it_but_a_checkpoint_must_be_asked(bases, tuned, monkeypatch):
    def precision(captioner):
        assert captioner.caption(photo(), max_words=3).text
        return next(captioner.model.parameters()).dtype

    monkeypatch.setattr(paracap.vision.devices, "cpu_has_bfloat16", lambda: True)
    assert precision(paracap.pretrained(bases["llava"], device="cpu")) == torch.bfloat16
    assert precision(paracap.pretrained(bases["llava"], device="cpu", bfloat16=False)) == torch.float32
    assert precision(paracap.load(tuned / "best.ckpt", "cpu")) == torch.float32
    assert precision(paracap.load(tuned / "best.ckpt", "cpu", bfloat16=True)) == torch.bfloat16
    monkeypatch.setattr(paracap.vision.devices, "cpu_has_bfloat16", lambda: False)
    assert precision(paracap.pretrained(bases["llava"], device="cpu")) == torch.float32
    with pytest.raises(ParacapError, match="not built for bfloat16"):
        paracap.load(tuned / "best.ckpt", "cpu", bfloat16=True)


def test_it_validates_where_bfloat16_is_the_default_type(stores, tmp_path):
    run = fine_tune(stores["idefics3"], tmp_path, trainer__precision="bf16-true")
    assert np.isfinite(float(logged(run, "val/cider")[-1]["val/cider"]))


def test_bfloat16_is_near_float32(stores):
    model, regions = adapted(stores["idefics3"])
    paragraphs = Paragraphs.stack(list(map(model.tokenizer.split, TEXTS[:3])))
    exact = trace(model, regions, paragraphs).log_probs[paragraphs.mask]
    model.language.cast_base(torch.bfloat16)
    with tuned_pass():
        rough = trace(model, regions, paragraphs).log_probs[paragraphs.mask]
    assert 0 < (rough - exact).abs().mean() < 0.1


def test_a_model_from_scratch_refuses_bfloat16():
    with pytest.raises(ParacapError, match="no pretrained model"):
        paracap.load(Path(__file__).parents[1] / "release/frozen/checkpoints/updown.ckpt", bfloat16=True)
