"""Each predictions file's scores and bootstrap resamples, cached beside it so that it is scored once."""

import hashlib
import json
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from paracap.atomic import replacing
from paracap.data.store import Store
from paracap.evaluation.score import ScoringOptions, score_runs
from paracap.metrics.bootstrap import RESAMPLES, resample
from paracap.version import __version__

BOOTSTRAP_SEED = 0


class RunScores(NamedTuple):
    scores: dict[str, Any]  # as `paracap score --json` prints them
    resampled: dict[str, np.ndarray]  # [RESAMPLES] by metric, on the same draws of images for every file


@dataclass(frozen=True)
class ScoreCache:
    """`PREDICTIONS.name.npz`. It serves while it has the `keys`, and the predictions and `inputs` stay."""

    name: str
    keys: frozenset[str]
    inputs: str = ""

    def read(self, path: Path) -> RunScores | None:
        try:
            with path.with_suffix(f".{self.name}.npz").open("rb") as file, np.load(file) as archive:
                arrays = dict(archive)
            stamp, scores = str(arrays.pop("stamp")), json.loads(str(arrays.pop("scores")))
        except (EOFError, FileNotFoundError, KeyError, ValueError, zipfile.BadZipFile):
            return None
        return (
            RunScores(scores, arrays) if stamp == self._stamp(path) and self.keys <= arrays.keys() else None
        )

    def write(self, path: Path, scored: RunScores) -> None:
        arrays: dict[str, Any] = {"scores": json.dumps(scored.scores), **scored.resampled}
        with replacing(path.with_suffix(f".{self.name}.npz")) as file:
            np.savez(file, stamp=self._stamp(path), **arrays)

    def _stamp(self, path: Path) -> str:
        # Another NumPy may draw other images from the same seed, which would undo the pairing.
        return f"{hashlib.sha256(path.read_bytes()).hexdigest()} {__version__} {np.__version__} {self.inputs}"


def score_files(
    paths: Iterable[Path], store: Store, options: ScoringOptions, cache: ScoreCache | None
) -> dict[Path, RunScores]:
    """Score the files that have no valid cache, all with one JVM."""
    known = {path: cache.read(path) if cache else None for path in paths}
    if missing := [path for path, scored in known.items() if scored is None]:
        results = score_runs({str(path): path for path in missing}, store, options)
        resamples = resample([scores.measures for scores in results], RESAMPLES, BOOTSTRAP_SEED)
        for path, scores, resampled in zip(missing, results, resamples, strict=True):
            known[path] = scored = RunScores(dict(scores), resampled)
            if cache:
                cache.write(path, scored)
    return {path: scored for path, scored in known.items() if scored}
