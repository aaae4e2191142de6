"""What a training step minimises: here cross-entropy, and in `paracap.rewards` a policy gradient."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from paracap.data.batch import Batch, Paragraphs
from paracap.models.base.architecture import Architecture, Scores

LoggedValues = dict[str, Tensor | float]


class Objective(nn.Module, ABC):
    """It is the model's module `objective`, so DDP, the optimiser and checkpoints see its own modules."""

    phase = "cross_entropy"

    @abstractmethod
    def loss(self, model: Architecture, batch: Batch) -> tuple[Tensor, LoggedValues]:
        """The loss summed over the batch, and values to log."""

    def validation_sums(self, model: Architecture, batch: Batch, written: Paragraphs) -> dict[str, float]:
        """Sums over a batch and the paragraphs `written` for it. Validation logs the means, unless NaN."""
        return {}

    def initial_rate(self, model: Architecture) -> float:
        """The learning rate at the start of the phase."""
        return model.hparams["learning_rate"]

    def parameter_groups(self) -> list[dict[str, Any]]:
        """The optimiser's groups for its own parameters. One may set its `lr`, or `maximize` for a critic."""
        own = list(self.parameters())
        return [{"params": own}] if own else []


class CrossEntropy(Objective):
    def loss(self, model: Architecture, batch: Batch) -> tuple[Tensor, LoggedValues]:
        return self.of_scores(model, model.score(batch.regions, batch.paragraphs), batch.paragraphs)

    def of_scores(
        self, model: Architecture, scores: Scores, paragraphs: Paragraphs
    ) -> tuple[Tensor, LoggedValues]:
        """`loss`, for a subclass that needs the scores too."""
        losses = scores.summed_losses(paragraphs, model.hparams["label_smoothing"])
        logged_values: LoggedValues = {
            f"loss_{name}": loss.detach() / len(paragraphs.lengths) for name, loss in losses.items()
        }
        logged_values["loss_per_word"] = losses["words"].detach() / len(scores.logits)
        return weighted_sum(losses, model.loss_weights), logged_values


def weighted_sum(losses: Mapping[str, Tensor], weights: Mapping[str, float]) -> Tensor:
    first, *others = (weights.get(name, 1.0) * loss for name, loss in losses.items())
    return sum(others, first)
