"""The loggers that both phases share: the user's, or else W&B."""

import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities import rank_zero_info

from paracap.errors import ParacapError
from paracap.text.display import first_line
from paracap.training import wandb_run


class RunLoggers:
    """`config` is the run's, as plain values."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.config = config
        self.wandb_id: str | None = None  # of the run that is resumed
        self._loggers: list[Logger] | None = None
        self._own_arguments: dict[str, Any] = {}  # of the user's WandbLogger
        self._mode = ExitStack()

    def start(self, trainer: Trainer, configured: Any, folder: Path) -> list[Logger]:
        """`configured` is `trainer.logger`, instantiated. A second call gives the same loggers."""
        if self._loggers is None:
            is_default = configured in (None, True)
            self._loggers = [] if is_default else as_list(configured)
            if own := wandb_run.find_logger(self._loggers):
                settings = as_list(self.config["trainer"]["logger"])[self._loggers.index(own)]
                self._own_arguments = settings.get("init_args", {})
            if is_default or own:
                with wandb_run.reporting_full_disk():
                    self._start_wandb(trainer, folder, self._loggers)
        return self._loggers

    def _start_wandb(self, trainer: Trainer, folder: Path, loggers: list[Logger]) -> None:
        import wandb

        try:
            has_mode = self._own_arguments.get("offline") or self._own_arguments.get("mode")
            if trainer.is_global_zero and not has_mode:
                self._mode.enter_context(wandb_run.offline_without_login())
            if (logger := wandb_run.find_logger(loggers)) is None:
                loggers.append(logger := wandb_run.start_logger(trainer, folder, self.wandb_id))
            wandb_run.outlive_service(logger)
            if trainer.is_global_zero and logger.experiment.offline:
                rank_zero_info(
                    f"W&B is offline. To upload the run: wandb sync {logger.save_dir}/wandb/offline-run-*"
                )
        except wandb.Error as error:
            raise ParacapError(
                f"W&B did not start ({first_line(error)}). Check `wandb login`, or set WANDB_MODE=offline."
            ) from error

    def log_best(self, best: Mapping[str, Any]) -> None:
        if logger := wandb_run.find_logger(self._loggers):
            # Lightning acts on a logger's own `log_model` only for its ModelCheckpoint.
            upload = self.config["wandb"]["log_model"] or self._own_arguments.get("log_model")
            wandb_run.log_best(logger, best, bool(upload))

    def finish(self) -> None:
        """Otherwise the next run of this process would log into this one."""
        with self._mode:
            wandb = sys.modules.get("wandb")
            if wandb and wandb.run and wandb_run.find_logger(self._loggers):
                wandb_run.finish(failed=sys.exception() is not None)


def as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]
