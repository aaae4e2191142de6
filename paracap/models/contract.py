"""The promises that decoders and rewards rely on. Call `check_contract` in your architecture's tests."""

import copy
import tempfile
from pathlib import Path

import torch
from pytorch_lightning import Trainer
from torch.testing import assert_close

from paracap.data.batch import Batch, Paragraphs, Regions
from paracap.decoding.policy import start_rows, trace
from paracap.decoding.states import slice_rows, take_rows
from paracap.models.base.model import ParagraphModel


def stepwise_and_teacher_forced_agree(
    model: ParagraphModel, regions: Regions, paragraphs: Paragraphs
) -> None:
    noise = _noise(model, regions)
    steps = trace(model, regions, paragraphs, noise)
    if steps.tags is not None:
        paragraphs = paragraphs._replace(tags=steps.tags)
    scores = model.score(regions, paragraphs, noise)
    _assert_same(-scores.word_losses(paragraphs), steps.log_probs[paragraphs.mask])
    _assert_same(scores.stop_logits, steps.stop_logits[paragraphs.ends])


def a_states_rows_can_be_selected(model: ParagraphModel, regions: Regions, paragraphs: Paragraphs) -> None:
    """As a beam does: the copy has the rows in their new order, and stepping it leaves the original alone."""
    order = torch.arange(len(regions.mask), device=regions.mask.device).flip(0).repeat(2)
    first, second = paragraphs.previous.T[:2]
    with torch.no_grad():
        memory, state = start_rows(model, regions, noise=_noise(model, regions))
        state = model.step(memory, state, first).state
        selected = model.step(*take_rows((memory, state, second), order)).logits
        _assert_same(selected, model.step(memory, state, second).logits[order])


def padding_and_neighbours_change_nothing(
    model: ParagraphModel, regions: Regions, paragraphs: Paragraphs
) -> None:
    noisy = regions._replace(features=regions.features + 5.0 * ~regions.mask[..., None])
    noise = _noise(model, regions)
    together, written = model.score(noisy, paragraphs, noise), model.generate(noisy).sentences()
    logits = together.logits.split(paragraphs.lengths.tolist())
    stop_logits = together.stop_logits.split(paragraphs.ends.sum(1).tolist())
    for row, length in enumerate(paragraphs.lengths.tolist()):
        own = type(regions)(*(part[row : row + 1, regions.mask[row]] for part in regions))
        words, tags, lengths = (part[row : row + 1] for part in paragraphs)
        alone = model.score(
            own, Paragraphs(words[:, :length], tags[:, :length], lengths), slice_rows(noise, row, row + 1)
        )
        _assert_same(alone.logits, logits[row])
        _assert_same(alone.stop_logits, stop_logits[row])
        assert model.generate(own).sentences() == [written[row]], "the batch changed a greedy paragraph"


def every_parameter_gets_a_gradient(model: ParagraphModel, regions: Regions, paragraphs: Paragraphs) -> None:
    model = copy.deepcopy(model).train()
    batch = Batch([str(row) for row in range(len(regions.mask))], regions, paragraphs, weight=1.0)
    trained = [(name, one) for name, one in model.named_parameters() if one.requires_grad]
    for _, parameter in trained:  # a layer that starts at zero, as an adapter does, hides those before it
        if not parameter.any():
            torch.nn.init.normal_(parameter, std=0.01)
    model.objective.loss(model, batch)[0].backward()
    idle = [name for name, one in trained if one.grad is None or not one.grad.any()]
    assert not idle, f"no gradient reaches {', '.join(idle)}"


def the_first_sentence_depends_on_the_image(
    model: ParagraphModel, regions: Regions, paragraphs: Paragraphs
) -> None:
    others = take_rows(regions, torch.arange(len(regions.mask), device=regions.mask.device).roll(1))
    first = (paragraphs.sentence_index == 0)[paragraphs.mask]
    noise = _noise(model, regions)
    own, other = (model.score(one, paragraphs, noise).logits[first] for one in (regions, others))
    assert (own - other).abs().max() > 1e-5, "other images give the same first sentence"


def a_checkpoint_round_trips(model: ParagraphModel, regions: Regions, paragraphs: Paragraphs) -> None:
    trainer = Trainer(accelerator="cpu", barebones=True)
    trainer.strategy.connect(saved := copy.deepcopy(model))
    saved.trainer = trainer
    with tempfile.TemporaryDirectory() as folder:
        trainer.save_checkpoint(Path(folder, "model.ckpt"), weights_only=True)
        loaded = ParagraphModel.load_from_checkpoint(Path(folder, "model.ckpt"), model.device).eval()
    assert (type(loaded), loaded.hparams, loaded.decoding) == (type(model), model.hparams, model.decoding)
    noise = _noise(model, regions)
    _assert_same(*(one.score(regions, paragraphs, noise).logits for one in (loaded, model)))


PROMISES = (
    stepwise_and_teacher_forced_agree,
    a_states_rows_can_be_selected,
    padding_and_neighbours_change_nothing,
    every_parameter_gets_a_gradient,
    the_first_sentence_depends_on_the_image,
    a_checkpoint_round_trips,
)


def check_contract(model: ParagraphModel, regions: Regions, paragraphs: Paragraphs) -> None:
    """Raise AssertionError at the first broken promise. Give two or more images, of unequal sizes."""
    for promise in PROMISES:
        promise(model.eval(), regions, paragraphs)


def _noise(model: ParagraphModel, regions: Regions) -> torch.Tensor | None:
    return torch.randn(len(regions.mask), model.noise_size).to(regions.features) if model.noise_size else None


def _assert_same(actual: torch.Tensor, expected: torch.Tensor) -> None:
    assert_close(actual, expected, atol=1e-4, rtol=1e-4)
