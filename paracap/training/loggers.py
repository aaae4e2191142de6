"""`metrics.csv` and the loggers' step: one history through both phases and any resume."""

import csv
import io
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities import rank_zero_only

from paracap.atomic import append, replacing

# Private to Lightning, which has no public way to offset the step that its own callbacks log at.
# Without it, each phase counts from 0.
_STEP_COUNTER = "_batches_that_stepped"


def logger_step(trainer: Trainer) -> int:
    return getattr(getattr(trainer.fit_loop, "epoch_loop", None), _STEP_COUNTER, trainer.global_step)


def set_logger_step(trainer: Trainer, step: int) -> None:
    with suppress(AttributeError):
        setattr(trainer.fit_loop.epoch_loop, _STEP_COUNTER, step)


class MetricsFile(Logger):
    """Adds each row to `metrics.csv` at once. Lightning's CSVLogger would delete a resumed run's rows."""

    name = version = ""  # no subfolders

    def __init__(self, folder: Path, phase: str) -> None:
        super().__init__()
        self.folder = folder
        self.phase = phase
        self._columns: list[str] = []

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
            self._add_columns(path, list(row))
        line = io.StringIO()
        csv.DictWriter(line, self._columns).writerow(row)
        append(path, line.getvalue())

    def _add_columns(self, path: Path, columns: list[str]) -> None:
        earlier = csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig") if path.exists() else ""))
        self._columns = list(dict.fromkeys([*(earlier.fieldnames or []), *columns]))
        text = io.StringIO()
        writer = csv.DictWriter(text, self._columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(earlier)
        with replacing(path) as file:
            file.write(text.getvalue().encode())
