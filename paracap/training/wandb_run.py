"""Weights & Biases: one run through both phases and any resume."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.loggers import Logger, WandbLogger
from pytorch_lightning.strategies import ParallelStrategy
from pytorch_lightning.utilities import rank_zero_warn

from paracap.errors import ParacapError

_OFFLINE = ("offline", "dryrun")


@dataclass(frozen=True)
class WandbOptions:
    """What Weights & Biases gets besides the configuration, the curves and the paragraphs.

    Args:
        images: The folder of the store's photos. Without it, the table of paragraphs shows the bare boxes.
        log_model: Upload `best.ckpt` as an artifact when the run ends.
    """

    images: str | None = None
    log_model: bool = False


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
        run = wandb.init(
            name=os.environ.get("WANDB_NAME", "/".join(folder.resolve().parts[-2:])),
            project=None if in_sweep else project,
            id=None if in_sweep else run_id or os.environ.get("WANDB_RUN_ID"),
            dir=folder,
            resume="allow",
            settings=wandb.Settings(silent=is_offline, console="off"),
        )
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


def log_best(logger: WandbLogger, best: Path, saved: Mapping[str, Any], upload: bool) -> None:
    """Put the best checkpoint's score in the run's summary, which otherwise has only the last epoch's."""
    run = logger.experiment
    if saved["val_cider"] is not None:
        run.summary["val/best_cider"] = saved["val_cider"]
    if upload:
        import wandb

        metadata = {name: saved[name] for name in ("architecture", "phase", "val_cider")}
        artifact = wandb.Artifact(f"model-{run.id}", type="model", metadata=metadata)
        artifact.add_file(str(best))
        run.log_artifact(artifact, aliases=["best"])
