"""The learning rate's warm-up, and the warning for a rate that is set and not used."""

import math
from typing import Any

from pytorch_lightning import LightningModule
from pytorch_lightning.utilities import rank_zero_warn
from torch.optim import Optimizer

_SCHEDULED = "lr_after_warmup"  # a group's own rate, while an update has a lower one


def warm_up(model: LightningModule, optimizer: Optimizer) -> None:
    """Lower the rate for the length of each update only, so that it works with any scheduler."""

    def lower(*_: Any) -> None:
        for group in optimizer.param_groups:
            group[_SCHEDULED], group["lr"] = group["lr"], rate_of_update(model, group)

    def restore(*_: Any) -> None:
        for group in optimizer.param_groups:
            group["lr"] = group.pop(_SCHEDULED)

    optimizer.register_step_pre_hook(lower)
    optimizer.register_step_post_hook(restore)


def rate_of_update(model: LightningModule, group: dict[str, Any]) -> float:
    share = min((model.global_step + 1) / max(model.hparams["warmup_steps"], 1), 1)
    return group.get(_SCHEDULED, group["lr"]) * share


def warn_if_overruled(model: LightningModule, optimizer: Optimizer, wanted: float) -> None:
    group = optimizer.param_groups[0]
    if not math.isclose(used := float(group.get("initial_lr", group["lr"])), wanted):
        restored = f"the optimiser restored from {model.trainer.ckpt_path}, " * bool(model.trainer.ckpt_path)
        rank_zero_warn(
            f"learning_rate is {wanted:g}, but this phase starts from {used:g}. That is set by {restored}"
            "a scheduler or your own configure_optimizers, which can ask self.objective.initial_rate(self)."
        )
