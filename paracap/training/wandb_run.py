"""Weights & Biases: one run through both phases and any resume."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.loggers import Logger, WandbLogger
from pytorch_lightning.strategies import ParallelStrategy
from pytorch_lightning.utilities import rank_zero_info, rank_zero_warn

from paracap.atomic import reporting_failure
from paracap.errors import ParacapError
from paracap.models.base import checkpoint as checkpoints
from paracap.training.sharing import shareable

_OFFLINE = ("offline", "dryrun")
# W&B would otherwise send what is printed, the command line, the working folder and its git remote.
_PRIVATE: dict[str, Any] = {"console": "off", "x_disable_meta": True, "disable_git": True, "save_code": False}


@dataclass(frozen=True)
class WandbOptions:
    """What Weights & Biases gets besides the settings, without their paths, and the curves.

    Args:
        images: The folder of the store's photos, to send five of them beside the model's paragraphs.
        log_model: Upload `best.ckpt`, as an export has it, when the run ends.
        texts: Send five images' ids, paragraphs and references from each validation.
    """

    images: str | None = None
    log_model: bool = False
    texts: bool = False


def reporting_full_disk() -> AbstractContextManager[None]:
    return reporting_failure("W&B's files, in the run's folder, $WANDB_DATA_DIR or the temporary folder,")


def find_logger(loggers: Iterable[Logger] | None) -> WandbLogger | None:
    return next((logger for logger in loggers or [] if isinstance(logger, WandbLogger)), None)


@contextmanager
def offline_without_login() -> Iterator[None]:
    """Keep W&B from asking for a key. A mode that the user has set stays."""
    import wandb

    mode = wandb.setup().settings.mode
    if wandb.run or mode in (*_OFFLINE, "disabled") or wandb.login(prompt=False, verify=False):
        yield
        return
    if os.environ.get("WANDB_MODE"):
        raise ParacapError(f"WANDB_MODE is {mode}, but W&B has no key. Run `wandb login`, or unset it.")
    wandb.setup(wandb.Settings(mode="offline"))
    try:
        yield
    finally:
        wandb.setup(wandb.Settings(mode=mode))  # a notebook may log in before its next run


def start_logger(trainer: Trainer, folder: Path, run_id: str | None) -> WandbLogger:
    """A logger for a new W&B run, for the one of `run_id`, or for one that the caller has started."""
    import wandb

    project, run = os.environ.get("WANDB_PROJECT", "paracap"), wandb.run
    # WandbLogger would start it with arguments that W&B warns of: `anonymous`, and in a sweep the project.
    if run is None and trainer.is_global_zero:
        in_sweep, is_offline = os.environ.get("WANDB_SWEEP_ID"), wandb.setup().settings.mode in _OFFLINE
        settings = wandb.Settings(silent=is_offline, **_PRIVATE)
        start = partial(wandb.init, project=None if in_sweep else project, dir=folder, settings=settings)
        try:
            run = start(id=None if in_sweep else run_id, resume="allow")
        except wandb.errors.CommError:  # The client asks for a deleted run until it times out.
            if not run_id:
                raise
            rank_zero_info(f"W&B does not resume its run {run_id}, which may be deleted. Starting a new one.")
            run = start(id=uuid4().hex[:8])
        run.define_metric("trainer/global_step")
        run.define_metric("*", step_metric="trainer/global_step", step_sync=True)
    return WandbLogger(experiment=run, project=project, save_dir=folder)


def outlive_service(logger: WandbLogger) -> None:
    """A SIGTERM to the whole job ends W&B's own process at once, and the run has a checkpoint to write."""
    logger.log_metrics = partial(_log_metrics, logger)  # type: ignore[method-assign]


def _log_metrics(logger: WandbLogger, *args: Any, **kwargs: Any) -> None:
    try:
        type(logger).log_metrics(logger, *args, **kwargs)
    except ConnectionError:
        rank_zero_warn("W&B's process has ended, so it gets no more values. metrics.csv has them all.")


def finish(failed: bool) -> None:
    import wandb

    try:
        wandb.finish(exit_code=int(failed))
    except ConnectionError:
        with suppress(ConnectionError):
            wandb.teardown()  # or it tries again at exit, with a traceback


@contextmanager
def dir_for_spawn(trainer: Trainer) -> Iterator[None]:
    """A spawned process joins the W&B run, but would write its tables below the working folder."""
    logger, before = find_logger(trainer.loggers), os.environ.get("WANDB_DIR")
    if logger and logger.save_dir and isinstance(trainer.strategy, ParallelStrategy):
        os.environ["WANDB_DIR"] = logger.save_dir
    try:
        yield
    finally:
        os.environ.pop("WANDB_DIR", None)
        if before is not None:
            os.environ["WANDB_DIR"] = before


def log_best(logger: WandbLogger, best: Mapping[str, Any], upload: bool) -> None:
    """Put the best checkpoint's score in the run's summary, which otherwise has only the last epoch's."""
    run, saved = logger.experiment, best[checkpoints.KEY]
    if saved["val_cider"] is not None:
        run.summary["val/best_cider"] = saved["val_cider"]
    if upload:
        import wandb

        metadata = {name: saved[name] for name in ("architecture", "phase", "val_cider")}
        artifact = wandb.Artifact(f"model-{run.id}", type="model", metadata=metadata)
        with reporting_full_disk():
            with artifact.new_file("best.ckpt", "wb") as file:
                torch.save(shareable(best), file)
            run.log_artifact(artifact, aliases=["best"])
