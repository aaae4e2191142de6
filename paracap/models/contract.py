"""The promises that decoders and rewards rely on. Call `check_contract` in your architecture's tests."""

import copy
import tempfile
from pathlib import Path

import torch
from pytorch_lightning import Trainer
from torch.testing import assert_close

from paracap.data.batch import Paragraphs, Regions
from paracap.decoding.policy import trace
from paracap.decoding.states import take_rows
from paracap.models.base.model import ParagraphModel
from paracap.models.base.objective import weighted_sum


def stepwise_and_teacher_forced_agree(
    model: ParagraphModel, regions: Regions, paragraphs: Paragraphs
) -> None:
    steps = trace(model, regions, paragraphs)
    if steps.tags is not None:
        paragraphs = paragraphs._replace(tags=steps.tags)
    scores = model.score(regions, paragraphs)
    _assert_same(-scores.word_losses(paragraphs), steps.log_probs[paragraphs.mask])
    _assert_same(scores.stop_logits, steps.stop_logits[paragraphs.ends])


def padding_and_neighbours_change_nothing(
    model: ParagraphModel, regions: Regions, paragraphs: Paragraphs
) -> None:
    noisy = regions._replace(features=regions.features + 5.0 * ~regions.mask[..., None])
    together, written = model.score(noisy, paragraphs), model.generate(noisy).sentences()
    logits = together.logits.split(paragraphs.lengths.tolist())
    stop_logits = together.stop_logits.split(paragraphs.ends.sum(1).tolist())
    for row, length in enumerate(paragraphs.lengths.tolist()):
        own = Regions(*(part[row : row + 1, regions.mask[row]] for part in regions))
        words, tags, lengths = (part[row : row + 1] for part in paragraphs)
        alone = model.score(own, Paragraphs(words[:, :length], tags[:, :length], lengths))
        _assert_same(alone.logits, logits[row])
        _assert_same(alone.stop_logits, stop_logits[row])
        assert model.generate(own).sentences() == [written[row]], "the batch changed a greedy paragraph"


def every_parameter_gets_a_gradient(model: ParagraphModel, regions: Regions, paragraphs: Paragraphs) -> None:
    model = copy.deepcopy(model).train()
    weighted_sum(model.score(regions, paragraphs).summed_losses(paragraphs), model.loss_weights).backward()
    idle = [name for name, one in model.named_parameters() if one.grad is None or not one.grad.any()]
    assert not idle, f"no gradient reaches {', '.join(idle)}"


def the_first_sentence_depends_on_the_image(
    model: ParagraphModel, regions: Regions, paragraphs: Paragraphs
) -> None:
    others = take_rows(regions, torch.arange(len(regions.mask), device=regions.mask.device).roll(1))
    first = (paragraphs.sentence_index == 0)[paragraphs.mask]
    own, other = (model.score(one, paragraphs).logits[first] for one in (regions, others))
    assert (own - other).abs().max() > 1e-5, "other images give the same first sentence"


def a_checkpoint_round_trips(model: ParagraphModel, regions: Regions, paragraphs: Paragraphs) -> None:
    trainer = Trainer(accelerator="cpu", barebones=True)
    trainer.strategy.connect(saved := copy.deepcopy(model))
    saved.trainer = trainer
    with tempfile.TemporaryDirectory() as folder:
        trainer.save_checkpoint(Path(folder, "model.ckpt"), weights_only=True)
        loaded = ParagraphModel.load_from_checkpoint(Path(folder, "model.ckpt"), model.device).eval()
    assert (type(loaded), loaded.hparams, loaded.decoding) == (type(model), model.hparams, model.decoding)
    _assert_same(loaded.score(regions, paragraphs).logits, model.score(regions, paragraphs).logits)


PROMISES = (
    stepwise_and_teacher_forced_agree,
    padding_and_neighbours_change_nothing,
    every_parameter_gets_a_gradient,
    the_first_sentence_depends_on_the_image,
    a_checkpoint_round_trips,
)


def check_contract(model: ParagraphModel, regions: Regions, paragraphs: Paragraphs) -> None:
    """Raise AssertionError at the first broken promise. Give two or more images, of unequal sizes."""
    for promise in PROMISES:
        promise(model.eval(), regions, paragraphs)


def _assert_same(actual: torch.Tensor, expected: torch.Tensor) -> None:
    assert_close(actual, expected, atol=1e-4, rtol=1e-4)
