"""The gradient's norm, and the stop before an update that would ruin the weights."""

from typing import Any

import torch
from pytorch_lightning import LightningModule, Trainer
from torch import Tensor
from torch.optim import Optimizer

from paracap.errors import ParacapError


class DivergedError(ParacapError):
    """Every process raises it at the same step."""


class GradientCheck:
    """Remembers what has gone into the coming update."""

    def __init__(self) -> None:
        self.images: list[str] = []
        self.loss: Tensor | float = 0.0

    def add(self, images: list[str], loss: Tensor) -> None:
        self.images += images
        self.loss = self.loss + loss.detach()

    def norm(self, model: LightningModule, optimizer: Optimizer) -> Tensor | None:
        """The true norm, or None for an overflow, which is routine under a scaler and which it skips."""
        images, loss, self.images, self.loss = self.images, self.loss, [], 0.0
        scaler = getattr(model.trainer.precision_plugin, "scaler", None)
        norm = torch.nn.utils.get_total_norm([one.grad for one in model.parameters() if one.grad is not None])
        if norm.isfinite():
            # Lightning leaves the unscaling to a fused optimiser.
            return norm / scaler.get_scale() if scaler and optimizer.defaults.get("fused") else norm

        # All processes have this gradient, so all of them get here. Each has its own loss.
        batches = from_every_process(model.trainer, (images, bool(torch.as_tensor(loss).isfinite())))
        suspects = [image for own, is_finite in batches if not is_finite for image in own]
        if scaler and not suspects:
            return None
        suspects = suspects or [image for own, _ in batches for image in own]
        raise DivergedError(
            f"The gradient is not finite at step {model.global_step}, so training stopped before the "
            f"update. The batch held the images {', '.join(suspects)}. Check their features, or lower "
            "the learning rate."
        )


def from_every_process(trainer: Trainer, value: Any) -> list[Any]:
    """Lightning's `all_gather` takes only tensors."""
    return [trainer.strategy.broadcast(value, rank) for rank in range(trainer.world_size)]
