"""Each predictions file's scores and bootstrap resamples, cached beside it so that it is scored once."""

import hashlib
import json
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from paracap.atomic import replacing
from paracap.data.store import Store
from paracap.evaluation.score import ScoringOptions, score_runs
from paracap.metrics.bootstrap import RESAMPLES, resample
from paracap.reproduction.official_split import is_official
from paracap.version import __version__

BOOTSTRAP_SEED = 0


class RunScores(NamedTuple):
    scores: dict[str, Any]  # as `paracap score --json` prints them
    resampled: dict[str, np.ndarray]  # [RESAMPLES] by metric, on the same draws of images for every file


def score_files(paths: Iterable[Path], store: Store, metrics: Sequence[str]) -> dict[Path, RunScores]:
    """Score the files that have no valid cache, all with one JVM."""
    known = {path: _read_cache(path, meteor="meteor" in metrics) for path in paths}
    if missing := [path for path, scored in known.items() if scored is None]:
        options = ScoringOptions(metrics, split="test", first_reference=is_official(store.splits))
        results = score_runs({str(path): path for path in missing}, store, options)
        resamples = resample([scores.measures for scores in results], RESAMPLES, BOOTSTRAP_SEED)
        for path, scores, resampled in zip(missing, results, resamples, strict=True):
            known[path] = scored = RunScores(dict(scores), resampled)
            _write_cache(path, scored)
    return {path: scored for path, scored in known.items() if scored}


def _cache_key(path: Path) -> str:
    # Another NumPy may draw other images from the same seed, which would undo the pairing.
    return f"{hashlib.sha256(path.read_bytes()).hexdigest()} {__version__} {np.__version__}"


def _write_cache(path: Path, scored: RunScores) -> None:
    arrays: dict[str, Any] = {"scores": json.dumps(scored.scores), **scored.resampled}
    with replacing(path.with_suffix(".scores.npz")) as file:
        np.savez(file, stamp=_cache_key(path), **arrays)


def _read_cache(path: Path, meteor: bool) -> RunScores | None:
    try:
        with path.with_suffix(".scores.npz").open("rb") as file, np.load(file) as archive:
            arrays = dict(archive)
        stamp, scores = str(arrays.pop("stamp")), json.loads(str(arrays.pop("scores")))
    except (EOFError, FileNotFoundError, KeyError, ValueError, zipfile.BadZipFile):
        return None
    valid = stamp == _cache_key(path) and ("meteor" in scores or not meteor)
    return RunScores(scores, arrays) if valid else None
