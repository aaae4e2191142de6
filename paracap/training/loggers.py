"""`metrics.csv` and Weights & Biases, each one history through both phases and any resume."""

import csv
import io
import netrc
import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pytorch_lightning.loggers import Logger, WandbLogger
from pytorch_lightning.utilities import rank_zero_only

from paracap.atomic import replacing


class MetricsFile(Logger):
    """Adds each row to `metrics.csv` at once. Lightning's CSVLogger would delete a resumed run's rows."""

    def __init__(self, folder: Path, phase: str) -> None:
        super().__init__()
        self.folder = folder
        self.phase = phase
        self._columns: list[str] = []

    @property
    def name(self) -> str:
        return ""

    @property
    def version(self) -> str:
        return ""

    @property
    def save_dir(self) -> str:
        return str(self.folder)

    def log_hyperparams(self, *_: Any, **__: Any) -> None:
        """They are in `config.yaml`."""

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        path = self.folder / "metrics.csv"
        row: dict[str, Any] = {"phase": self.phase, "epoch": "", "step": step}
        row |= {name: f"{float(value):.8g}" for name, value in metrics.items()}
        if not row.keys() <= set(self._columns):
            self._widen(path, list(row))
        with path.open("a", newline="", encoding="utf-8") as file:
            csv.DictWriter(file, self._columns).writerow(row)

    def _widen(self, path: Path, columns: list[str]) -> None:
        earlier = csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig") if path.exists() else ""))
        self._columns = list(dict.fromkeys([*(earlier.fieldnames or []), *columns]))
        text = io.StringIO()
        writer = csv.DictWriter(text, self._columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(earlier)
        with replacing(path) as file:
            file.write(text.getvalue().encode())


def wandb_is_offline() -> bool:
    """Whether W&B only writes to disk. Without a key it is told to, so that it never asks for one."""
    if not _has_wandb_key() and os.environ.get("WANDB_MODE") != "disabled":
        os.environ["WANDB_MODE"] = "offline"
    return os.environ.get("WANDB_MODE") in ("offline", "dryrun")


def wandb_logger(folder: Path, run_id: str | None) -> WandbLogger:
    """A logger for a new W&B run, or for the one of `run_id`."""
    import wandb

    logger = WandbLogger(
        name=os.environ.get("WANDB_NAME", "/".join(folder.resolve().parts[-2:])),
        project=os.environ.get("WANDB_PROJECT", "paracap"),
        save_dir=folder,
        id=run_id or os.environ.get("WANDB_RUN_ID") or secrets.token_hex(4),
        settings=wandb.Settings(silent=wandb_is_offline(), console="off"),
    )
    logger._wandb_init.pop("anonymous", None)  # Lightning always passes it, and W&B then warns
    return logger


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
