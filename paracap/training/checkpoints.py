"""`best.ckpt` and `last.ckpt`."""

import os
import signal
import threading
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint, StochasticWeightAveraging
from pytorch_lightning.plugins.io import TorchCheckpointIO
from pytorch_lightning.utilities import rank_zero_info
from pytorch_lightning.utilities.exceptions import SIGTERMException

from paracap.atomic import replacing
from paracap.errors import ParacapError
from paracap.models.base.validation import validation_scores
from paracap.text.display import quoted
from paracap.training.slurm import SlurmJob


class Stopped(SIGTERMException):
    """Every process raises it at the same step, once `last.ckpt` is written."""


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own writer goes through the temporary folder, and a move from there can be a copy."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        if "://" in os.fspath(path):
            super().save_checkpoint(checkpoint, path, storage_options)
            return
        with replacing(Path(path)) as file:
            torch.save(checkpoint, file)


def can_choose(scores: dict[str, float], monitor: str) -> bool:
    """CIDEr weighs an n-gram by how few images have it, so that of one image is always 0."""
    return not (scores.get("images") == 1 and monitor.startswith("cider"))


class RunCheckpoints(Checkpoint):
    """Keeps the weights of the best validation score, and the latest state that a run can resume from.

    The held-out loss turns upwards long before CIDEr stops rising, so CIDEr is the default.
    Without validation, `best.ckpt` has the last weights.

    Args:
        folder: The run's folder.
        every_steps: `last.ckpt` is written this often, and after each epoch, and on SIGTERM.
        best_score: The score of a `best.ckpt` that is already there.
        job: Its requeue signal stops the run as SIGTERM does.
        monitor: The score's key. Its metric says whether lower is better.
    """

    def __init__(
        self,
        folder: Path,
        every_steps: int = 500,
        best_score: float | None = None,
        job: SlurmJob | None = None,
        monitor: str = "cider",
    ) -> None:
        self.best_model_path = str(folder / "best.ckpt")
        self.last_model_path = str(folder / "last.ckpt")
        self.every_steps = every_steps
        self.best_score = best_score
        self.monitor = monitor
        self.job = job
        self._step_before_batch = 0
        self._terminated = False  # this process got SIGTERM
        self._stopping = False  # some process did, and `last.ckpt` is written

    def on_sanity_check_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._defer_sigterm()

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.best_score = trainer.strategy.broadcast(self.best_score)  # only the first rank reads the folder
        self._defer_sigterm()

    def _defer_sigterm(self) -> None:
        # Lightning would stop at once, even halfway through an accumulation or a validation. It restores
        # the earlier handler when the fit ends.
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_terminated", True))

    def _any_is_asked_to_stop(self, trainer: Trainer) -> bool:
        is_asked = self._terminated or bool(self.job and self.job.wants_requeue)
        return trainer.strategy.reduce_boolean_decision(is_asked, all=False)

    def on_train_batch_start(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        if self._stopping:
            raise Stopped
        self._step_before_batch = trainer.global_step

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        # A checkpoint holds no half-accumulated gradient, and the epoch's end writes its own.
        if trainer.global_step == self._step_before_batch or trainer.is_last_batch:
            return
        self._stopping = self._any_is_asked_to_stop(trainer)
        ending = self._stopping or trainer.should_stop or trainer.global_step == trainer.max_steps
        if ending or trainer.global_step % self.every_steps == 0:
            trainer.save_checkpoint(self.last_model_path, weights_only=False)

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        if trainer.state.fn != "fit":
            return
        scores = validation_scores(trainer)
        if self.monitor not in scores:  # the sanity check finds this before any training
            raise ParacapError(
                f"--monitor is {quoted(self.monitor)}, but validation gives only {', '.join(scores)}. "
                "Choose one of those, or add its metric to model.metrics."
            )
        if trainer.sanity_checking or not can_choose(scores, self.monitor):
            return
        score, sign = scores[self.monitor], -1 if pl_module.evaluation.is_lower_better(self.monitor) else 1
        if self.best_score is None or sign * score > sign * self.best_score:
            self.best_score = score
            trainer.save_checkpoint(self.best_model_path, weights_only=True)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # Lightning also ends an epoch that was cut short, and a resume from there would skip its rest.
        if trainer.is_last_batch:
            trainer.save_checkpoint(self.last_model_path, weights_only=False)
        if self._any_is_asked_to_stop(trainer):
            self.on_train_end(trainer, pl_module)  # a resume may have no epoch left
            raise Stopped

    def on_train_end(self, trainer: Trainer, pl_module: Any) -> None:
        if self.best_score is None:
            trainer.save_checkpoint(self.best_model_path, weights_only=True)
        # That callback hands the model its average only now, after the last validation.
        if any(isinstance(one, StochasticWeightAveraging) for one in trainer.callbacks):  # type: ignore[attr-defined]
            pl_module.validation, path = None, Path(self.best_model_path).with_name("averaged.ckpt")
            trainer.save_checkpoint(path, weights_only=True)
            rank_zero_info(f"The averaged weights, which no validation has seen, are in {path}")
