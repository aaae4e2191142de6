"""Weights & Biases: one run through both phases and any resume."""

import netrc
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from pytorch_lightning import Trainer
from pytorch_lightning.loggers import Logger, WandbLogger
from pytorch_lightning.strategies import ParallelStrategy

from paracap.models.base import checkpoint as checkpoints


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


def is_offline() -> bool:
    """Whether W&B only writes to disk. Without a key it is told to, so that it never asks for one."""
    if not _has_wandb_key() and os.environ.get("WANDB_MODE") != "disabled":
        os.environ["WANDB_MODE"] = "offline"
    return os.environ.get("WANDB_MODE") in ("offline", "dryrun")


def start_logger(trainer: Trainer, folder: Path, run_id: str | None) -> WandbLogger:
    """A logger for a new W&B run, for the one of `run_id`, or for one that the caller has started."""
    import wandb

    project, run = os.environ.get("WANDB_PROJECT", "paracap"), wandb.run
    # WandbLogger would start it with arguments that W&B warns of: `anonymous`, and in a sweep the project.
    if run is None and trainer.is_global_zero:
        in_sweep = os.environ.get("WANDB_SWEEP_ID")
        run = wandb.init(
            name=os.environ.get("WANDB_NAME", "/".join(folder.resolve().parts[-2:])),
            project=None if in_sweep else project,
            id=None if in_sweep else run_id or os.environ.get("WANDB_RUN_ID"),
            dir=folder,
            resume="allow",
            settings=wandb.Settings(silent=is_offline(), console="off"),
        )
        run.define_metric("trainer/global_step")
        run.define_metric("*", step_metric="trainer/global_step", step_sync=True)
    return WandbLogger(experiment=run, project=project, save_dir=folder)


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


def log_best(logger: WandbLogger, best: Path, upload: bool) -> None:
    """Put the best checkpoint's score in the run's summary, which otherwise has only the last epoch's."""
    saved, run = checkpoints.read(best)[checkpoints.KEY], logger.experiment
    if saved["val_cider"] is not None:
        run.summary["val/best_cider"] = saved["val_cider"]
    if upload:
        import wandb

        metadata = {name: saved[name] for name in ("architecture", "phase", "val_cider")}
        artifact = wandb.Artifact(f"model-{run.id}", type="model", metadata=metadata)
        artifact.add_file(str(best))
        run.log_artifact(artifact, aliases=["best"])


def _has_wandb_key() -> bool:
    if os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE"):
        return True
    host = urlsplit(os.environ.get("WANDB_BASE_URL", "https://api.wandb.ai")).netloc
    for path in filter(None, [os.environ.get("NETRC"), Path.home() / ".netrc", Path.home() / "_netrc"]):
        try:
            return bool(netrc.netrc(os.fspath(path)).hosts.get(host))
        except (OSError, netrc.NetrcParseError):
            continue
    return False
