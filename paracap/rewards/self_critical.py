"""The policy-gradient step that all rewards share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer
from torch import Tensor, nn

from paracap.data.batch import Batch
from paracap.data.datamodule import store_of
from paracap.data.frequencies import Sentences
from paracap.decoding.states import repeat_rows
from paracap.errors import ParacapError, require
from paracap.metrics.repetition import has_bad_ending
from paracap.models import ParagraphModel, Scores
from paracap.models.base.objective import LoggedValues, weighted_sum
from paracap.rewards.rollout import Rollout

if TYPE_CHECKING:
    from paracap.rewards.base import Reward


class SelfCritical(Callback):
    """The settings of the self-critical phase. It does nothing without a reward.

    Args:
        epochs: The length of the phase in `fit`. A Trainer of your own has its `max_epochs` instead.
        learning_rate: Adam's rate at the start of the phase.
        samples: Paragraphs sampled for each image.
        stop: Train the stop head as an "action" of the policy, or keep its "cross_entropy".
        cross_entropy_share: The share of the first phase's loss in this one's.
    """

    phase = "self_critical"

    def __init__(
        self,
        epochs: int = 30,
        learning_rate: float = 5e-5,
        samples: int = 1,
        stop: Literal["action", "cross_entropy"] = "action",
        cross_entropy_share: float = 0.0,
    ) -> None:
        require("at least 0", epochs=epochs)
        require("above 0", learning_rate=learning_rate)
        require("at least 1", samples=samples)
        require("from 0 to below 1", cross_entropy_share=cross_entropy_share)
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.samples = samples
        self.stop = stop
        self.cross_entropy_share = cross_entropy_share

    def begin(self, trainer: Trainer, model: ParagraphModel, rewards: list["Reward"]) -> None:
        """Become the model's objective."""
        self.store = store_of(trainer)
        self.rewards = rewards
        for reward in rewards:
            reward.check(self.samples)
            reward.prepare(self.store)
        model.objective = self

    def initial_rate(self, model: ParagraphModel) -> float:
        return self.learning_rate

    def loss(self, model: ParagraphModel, batch: Batch) -> tuple[Tensor, LoggedValues]:
        references = list(map(self._references, batch.image_ids))
        expected = sorted({reward.expects for reward in self.rewards if reward.expects})
        with without_noise(model):
            rollout = Rollout(model, batch.regions, references, self.samples, expected)
            torch.clear_autocast_cache()  # it holds the weights as cast without a graph
            scores = model.score(repeat_rows(batch.regions, self.samples), rollout.paragraphs)
        loss, logged_values = self.policy_loss(scores, rollout)

        share = self.cross_entropy_share
        if share or self.stop == "cross_entropy":
            supervised = model.score(batch.regions, batch.paragraphs)
            losses = supervised.summed_losses(batch.paragraphs, model.hparams["label_smoothing"])
            # In units of the word loss, so that a share means the same for every architecture.
            unit = model.loss_weights["words"] or 1.0
            loss = (1 - share) * loss + share * weighted_sum(losses, model.loss_weights) / unit
            if self.stop == "cross_entropy":
                loss = loss + (1 - share) * model.loss_weights["stop"] / unit * losses["stop"]
        return loss, logged_values

    def policy_loss(self, scores: Scores, rollout: Rollout) -> tuple[Tensor, LoggedValues]:
        """Minus each choice's log-probability times its advantage (Bypass, Eq. 15), summed over images."""
        sentences = [sentence for sample in rollout.samples for sentence in sample]
        positions = np.concatenate([np.arange(len(sample)) for sample in rollout.samples])
        reward, baseline = sum(
            one.weight * _checked(one, np.array(one.credit(rollout))) for one in self.rewards
        )  # type: ignore[misc]
        advantages = reward - baseline

        # A sentence's END is credited like its words, unless the cap left no choice.
        tokens = np.array([len(sentence) + 1 for sentence in sentences])
        weights = np.repeat(advantages, tokens)
        weights[tokens.cumsum()[tokens > rollout.constraints.max_words] - 1] = 0
        word_losses = scores.word_losses(rollout.paragraphs)
        loss = (word_losses.new_tensor(weights) * word_losses).sum()
        if self.stop == "action":
            weights = sum(one.weight * _checked(one, one.stop_advantages(rollout)) for one in self.rewards)  # type: ignore[assignment]
            loss = loss + (word_losses.new_tensor(weights) * scores.stop_losses(rollout.paragraphs)).sum()

        logged_values: LoggedValues = {
            "reward": reward.mean(),
            "baseline": baseline.mean(),
            "entropy": word_losses.detach().mean(),  # per token, estimated from the samples
            "words": (tokens - 1).sum() / len(rollout.samples),
            "sentences": len(sentences) / len(rollout.samples),
            "bad_endings": 100 * float(np.mean(list(map(has_bad_ending, sentences)))),
        }
        for position in np.unique(positions):
            logged_values[f"advantage_size_{position + 1}"] = np.abs(advantages[positions == position]).mean()
        return loss / self.samples, logged_values

    def _references(self, image_id: str) -> list[Sentences]:
        # Samples spell an unknown word "<unk>", which must match nothing, not even the same text.
        return [
            [["<UNK>" if word == "<unk>" else word for word in sentence] for sentence in paragraph.sentences]
            for paragraph in self.store.paragraphs(image_id)
        ]


@contextmanager
def without_noise(model: nn.Module) -> Iterator[None]:
    """Switch dropout and BatchNorm off, so that a sample is scored as it was drawn.

    Recurrent layers stay in training mode, outside of which cuDNN refuses their backward pass.
    """
    modes = {module: module.training for module in model.modules()}
    rates = {module: module.dropout for module in modes if isinstance(module, nn.RNNBase)}
    for module in modes:
        module.training = module in rates
    for rnn in rates:
        rnn.dropout = 0.0
    try:
        yield
    finally:
        for module, mode in modes.items():
            module.training = mode
        for rnn, rate in rates.items():
            rnn.dropout = rate


def _checked(reward: "Reward", values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values).all():
        raise ParacapError(f"{type(reward).__name__} gave a value that is not finite. Check its `score`.")
    return values
