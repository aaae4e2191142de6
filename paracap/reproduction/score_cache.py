"""Each predictions file's scores and bootstrap resamples, cached beside it so that it is scored once."""

import hashlib
import json
import zipfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from paracap.atomic import replacing
from paracap.data.store import Store
from paracap.evaluation.layout import Texts
from paracap.evaluation.score import ScoringOptions, score_runs
from paracap.metrics.bootstrap import RESAMPLES, resample
from paracap.version import __version__

BOOTSTRAP_SEED = 0


class RunScores(NamedTuple):
    scores: dict[str, Any]  # as `paracap score --json` prints them
    resampled: dict[str, np.ndarray]  # [RESAMPLES] by metric, on the same draws of images for every file


def score_texts(runs: Mapping[Path, Texts], store: Store, options: ScoringOptions) -> dict[Path, RunScores]:
    if not runs:
        return {}
    results = score_runs({str(path): texts for path, texts in runs.items()}, store, options)
    resamples = resample([scores.measures for scores in results], RESAMPLES, BOOTSTRAP_SEED)
    return dict(zip(runs, map(RunScores, map(dict, results), resamples), strict=True))


def score_files(
    paths: Iterable[Path], store: Store, options: ScoringOptions, cache: str | None = None, inputs: str = ""
) -> dict[Path, RunScores]:
    """`FILE.cache.npz` is valid while the file and `inputs` stay the same."""
    # Another NumPy may draw other images from the same seed, which would undo the pairing.
    versions = f"{__version__} {np.__version__}"
    stamps = {path: f"{hashlib.sha256(path.read_bytes()).hexdigest()} {versions} {inputs}" for path in paths}
    scored = {}
    for path in stamps if cache else ():
        with (
            suppress(EOFError, FileNotFoundError, KeyError, ValueError, zipfile.BadZipFile),
            path.with_suffix(f".{cache}.npz").open("rb") as file,
        ):
            arrays = dict(np.load(file))
            if str(arrays.pop("stamp")) == stamps[path]:
                scored[path] = RunScores(json.loads(str(arrays.pop("scores"))), arrays)
    fresh = score_texts({path: path for path in stamps if path not in scored}, store, options)
    for path, (scores, resampled) in fresh.items() if cache else ():
        arrays = {"stamp": stamps[path], "scores": json.dumps(scores), **resampled}
        with replacing(path.with_suffix(f".{cache}.npz")) as out:
            np.savez(out, **arrays)
    return scored | fresh
