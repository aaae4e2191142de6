"""Where a run keeps its files. Only the first process reads or writes there."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paracap.atomic import replacing
from paracap.errors import ParacapError
from paracap.models.base import checkpoint as checkpoints
from paracap.models.base.objective import CrossEntropy


@dataclass(frozen=True)
class RunFolder:
    path: Path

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

    @property
    def best(self) -> Path:
        return self.path / "best.ckpt"

    @property
    def best_cross_entropy(self) -> Path:
        return self.path / "best_xe.ckpt"

    @property
    def last(self) -> Path:
        return self.path / "last.ckpt"

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    def require_unused(self) -> None:
        if self.last.exists() or self.best.exists():
            raise ParacapError(
                f"{self.path} already holds a run. Go on with it by --ckpt_path {self.last}, "
                "or name another --out."
            )

    def best_score(self) -> float | None:
        """The validation CIDEr that a new `best.ckpt` must beat."""
        return checkpoints.read(self.best)[checkpoints.KEY]["val_cider"] if self.best.exists() else None

    def keep_cross_entropy_best(self) -> dict[str, Any]:
        """Set the first phase's best aside before the second writes over it, and return it."""
        best = checkpoints.read(self.best)
        if best[checkpoints.KEY]["phase"] != CrossEntropy.phase:  # killed before the second's first last.ckpt
            return checkpoints.read(self.best_cross_entropy)
        with self.best.open("rb") as source, replacing(self.best_cross_entropy) as copy:
            shutil.copyfileobj(source, copy)
        return best
