"""Where a run keeps its files. Only the first process reads or writes there."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from paracap import outputs
from paracap.atomic import exclusive, remove_partial_files, replacing
from paracap.errors import ParacapError
from paracap.models.base import checkpoint as checkpoints
from paracap.models.base.objective import CrossEntropy
from paracap.training.checkpoints import can_choose


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.best = path / "best.ckpt"
        self.best_cross_entropy = path / "best_xe.ckpt"
        self.last = path / "last.ckpt"
        self.config = path / "config.yaml"
        self.metrics = path / "metrics.csv"
        self.paragraphs = path / "paragraphs.jsonl"
        self.checkpoints = (self.last, self.best, self.best_cross_entropy, path / "averaged.ckpt")

    @classmethod
    def numbered(cls, parent: Path) -> "RunFolder":
        """Make the first free folder of 0, 1, 2 and so on; jobs that start together get one each."""
        parent.mkdir(parents=True, exist_ok=True)
        number = 0
        while True:
            with suppress(FileExistsError):
                (parent / str(number)).mkdir()
                return cls(parent / str(number))
            number += 1

    @contextmanager
    def claimed(self, *, resuming: bool = False) -> Iterator[None]:
        """Hold the folder for one run."""
        self.require_own_files(resuming)
        refusal = f"Another fit is writing to {self.path}. Wait for it, or name another --out."
        with exclusive(self.path / ".fit.lock", refusal):
            if not resuming:
                self.require_unused()
                # The logs of an attempt that reached no checkpoint would mix with this one's.
                for path in (self.metrics, self.paragraphs):
                    path.unlink(missing_ok=True)
            remove_partial_files(self.path)
            yield

    def clear(self) -> None:
        """Remove the checkpoints of a run that has ended, so that a new one may take the folder."""
        with self.claimed(resuming=True):
            for path in self.checkpoints:
                path.unlink(missing_ok=True)

    def require_own_files(self, resuming: bool = False) -> None:
        """Refuse a folder in which a run would write over something else."""
        if self.path.exists() and not self.path.is_dir():
            raise ParacapError(f"{self.path} is a file. Name a folder as --out.")
        (outputs.EDITED_RUN_CONFIG if resuming else outputs.RUN_CONFIG).check(self.config)
        outputs.METRICS_LOG.check(self.metrics)
        outputs.PARAGRAPHS_LOG.check(self.paragraphs)
        for path in self.checkpoints:
            outputs.CHECKPOINT.check(path)

    def require_unused(self) -> None:
        found = next((path for path in self.checkpoints if path.exists()), None)
        if found == self.last:
            raise ParacapError(
                f"{self.path} already holds a run. Go on with it by --ckpt_path {self.last}, "
                "or name another --out."
            )
        if found:
            raise ParacapError(
                f"{self.path} already holds a run, which has weights but no state to resume from. "
                f"Name another --out; --init_from {found} starts from those weights."
            )

    def best_score(self, key: str) -> float | None:
        """The validation score that a new `best.ckpt` must beat."""
        if not self.best.exists():
            return None
        saved = checkpoints.read(self.best)[checkpoints.KEY]
        scores = saved.get("val_scores", {"cider": saved["val_cider"]})
        return scores.get(key) if can_choose(scores, key) else None

    def keep_cross_entropy_best(self) -> dict[str, Any]:
        """Set the first phase's best aside before the second writes over it, and return it."""
        best = checkpoints.read(self.best)
        if best[checkpoints.KEY]["phase"] != CrossEntropy.phase:  # killed before the second's first last.ckpt
            return checkpoints.read(self.best_cross_entropy)
        with self.best.open("rb") as source, replacing(self.best_cross_entropy) as copy:
            shutil.copyfileobj(source, copy)
        return best
