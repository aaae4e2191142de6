"""A run's `config.yaml`, its loggers' first step, and what a resume needs from its checkpoints."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pytorch_lightning import Callback, LightningModule, Trainer

from paracap.atomic import replacing
from paracap.data.datamodule import store_of
from paracap.errors import ParacapError
from paracap.models.base.gradients import from_every_process
from paracap.training import wandb_run
from paracap.training.loggers import set_logger_step
from paracap.training.optimizers import optimizer_settings
from paracap.training.sharing import public_settings

RUN_KEY = "paracap_run"


class RunMetadata(Callback):
    """Writes `config.yaml`, hands its public part to the loggers, and saves what a resume must keep.

    Args:
        path: Where the configuration goes.
        config: Every setting of the run.
        first_step: The loggers' step at the phase's start, so that the curves of both phases join.
    """

    def __init__(self, path: Path, config: Mapping[str, Any], first_step: int = 0) -> None:
        self.path = path
        self.config = config
        self.first_step = first_step

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.is_global_zero:
            with replacing(self.path) as file:
                file.write(yaml.safe_dump(dict(self.config), sort_keys=False).encode())
        for logger in trainer.loggers:
            logger.log_hyperparams(public_settings(self.config))

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        if len(set(from_every_process(trainer, (pl_module.objective.phase, trainer.global_step)))) > 1:
            raise ParacapError(
                f"The processes start from different checkpoints. Every node must read {self.path.parent}."
            )
        if trainer.global_step == 0:
            set_logger_step(trainer, trainer.strategy.broadcast(self.first_step))

    def on_save_checkpoint(self, trainer: Trainer, pl_module: Any, checkpoint: dict[str, Any]) -> None:
        logger = wandb_run.find_logger(trainer.loggers)
        settings = optimizer_settings(self.config, pl_module, pl_module.objective.initial_rate(pl_module))
        checkpoint[RUN_KEY] = {
            "wandb_id": logger and logger.version,
            "store": store_of(trainer).fingerprint,
            "optimizer_settings": settings,
        }
