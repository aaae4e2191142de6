"""What a training step minimises: here cross-entropy, and in `paracap.rewards` a policy gradient."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple, Protocol

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from paracap.data.batch import Batch, Paragraphs

if TYPE_CHECKING:
    from paracap.models.base.model import ParagraphModel

LoggedValues = dict[str, Tensor | float]


class Scores(NamedTuple):
    """A teacher-forced pass over B paragraphs."""

    logits: Tensor  # [N, V] for `paragraphs.words[paragraphs.mask]`
    stop_logits: Tensor  # [M] that each sentence is its paragraph's last
    losses: Mapping[str, Tensor] = MappingProxyType({})  # the architecture's own, summed over the batch
    hidden: Tensor | None = None  # [N, any width] what the logits were read from, for an objective

    def word_losses(self, paragraphs: Paragraphs, smoothing: float = 0.0) -> Tensor:
        """[N] the negative log-probability of each token."""
        words = paragraphs.words[paragraphs.mask]
        return cross_entropy(self.logits.float(), words, reduction="none", label_smoothing=smoothing)

    def stop_losses(self, paragraphs: Paragraphs) -> Tensor:
        """[M] the negative log-probability of stopping after the last sentence, and not after the others."""
        last = paragraphs.last[paragraphs.ends].float()
        return binary_cross_entropy_with_logits(self.stop_logits.float(), last, reduction="none")

    def summed_losses(self, paragraphs: Paragraphs, smoothing: float = 0.0) -> dict[str, Tensor]:
        """Every loss, summed over the batch: the papers' weights are meant for sums, not means."""
        words = self.word_losses(paragraphs, smoothing).sum()
        return {"words": words, "stop": self.stop_losses(paragraphs).sum(), **self.losses}


def weighted_sum(losses: Mapping[str, Tensor], weights: Mapping[str, float]) -> Tensor:
    first, *others = (weights.get(name, 1.0) * loss for name, loss in losses.items())
    return sum(others, first)


class Objective(Protocol):
    phase: str

    def initial_rate(self, model: "ParagraphModel") -> float:
        """The learning rate at the start of the phase."""

    def loss(self, model: "ParagraphModel", batch: Batch) -> tuple[Tensor, LoggedValues]:
        """The loss summed over the batch, and logged_values to log."""


class CrossEntropy:
    phase = "cross_entropy"

    def initial_rate(self, model: "ParagraphModel") -> float:
        return model.hparams["learning_rate"]

    def loss(self, model: "ParagraphModel", batch: Batch) -> tuple[Tensor, LoggedValues]:
        scores = model.score(batch.regions, batch.paragraphs)
        losses = scores.summed_losses(batch.paragraphs, model.hparams["label_smoothing"])
        logged_values: LoggedValues = {
            f"loss_{name}": loss.detach() / len(batch.image_ids) for name, loss in losses.items()
        }
        logged_values["loss_per_word"] = losses["words"].detach() / len(scores.logits)
        return weighted_sum(losses, model.loss_weights), logged_values
