"""Runs side by side, with paired-bootstrap intervals and p-values."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from paracap import limits
from paracap.errors import ParacapError, require, require_at_most
from paracap.evaluation.labels import DIAGNOSTICS, LABELS
from paracap.evaluation.pairing import Texts, name_of
from paracap.evaluation.score import Scores, ScoringOptions, score_runs
from paracap.evaluation.score_tables import comparison_tables
from paracap.evaluation.tables import Table, TableReport
from paracap.metrics.bootstrap import RESAMPLES, interval, p_value, resample

FEWEST_RESAMPLES = 100


class Comparison(TableReport):
    """What `paracap compare --json` prints, as a dict. It shows itself as tables.

    `["runs"][name][key]` holds `score` and `interval`, and for every run but the baseline also `difference`,
    `difference_interval` and `p`. The counts of distinct n-grams and sentences have only a `score`.
    """

    def tables(self) -> list[Table]:
        return comparison_tables(self)


def compare(
    runs: Mapping[str, Texts] | Sequence[Texts],
    references: Texts,
    metrics: str | Sequence[str] | None = None,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
    **options: Any,
) -> Comparison:
    """Score several runs on the same images, and test each against the first.

    `runs` lists predictions in any form that `score` takes, or maps names to them. `ScoringOptions` lists the
    other keywords.
    """
    if isinstance(runs, str | os.PathLike) or len(runs) < 2:
        raise ParacapError("a comparison needs two or more runs; for one, use `paracap score`")
    if resamples < FEWEST_RESAMPLES:
        raise ParacapError(
            f"{resamples} resamples are too few for a 95% interval; use {FEWEST_RESAMPLES} or more"
        )
    require_at_most(limits.RESAMPLES, resamples=resamples)
    require("at least 0", seed=seed)
    if options.get("official"):
        raise ParacapError("the toolkit's scores cannot be resampled; compare without `official`")
    named = named_runs(runs)
    scores = score_runs(named, references, ScoringOptions(metrics, **options))
    return compare_scores(dict(zip(named, scores, strict=True)), resamples, seed)


def compare_scores(runs: Mapping[str, Scores], resamples: int = RESAMPLES, seed: int = 0) -> Comparison:
    """Test each of the results of one `score_runs` against the first."""
    baseline = next(iter(runs.values()))
    if baseline["images"] < 2:
        raise ParacapError("one image cannot be resampled; compare the runs on more, or use `paracap score`")
    resampled = resample([scores.measures for scores in runs.values()], resamples, seed)
    results = {}
    for (name, scores), samples in zip(runs.items(), resampled, strict=True):
        result: dict[str, dict[str, Any]] = {key: {"score": scores[key]} for key in LABELS if key in baseline}
        for key, sample in samples.items():
            result[key]["interval"] = interval(sample)
            if scores is not baseline:
                result[key] |= _paired_test(scores[key] - baseline[key], sample - resampled[0][key])
        results[str(name)] = result
    return Comparison(
        runs=results,
        baseline=next(iter(results)),
        references={key: baseline[f"reference_{key}"] for key in DIAGNOSTICS if key in baseline},
        images=baseline["images"],
        signature=f"{baseline['signature']}|resamples:{resamples}|seed:{seed}",
    )


def _paired_test(difference: float, resampled: np.ndarray) -> dict[str, Any]:
    return {
        "difference": difference,
        "difference_interval": interval(resampled),
        "p": p_value(difference, resampled),
    }


def named_runs(runs: Mapping[str, Texts] | Sequence[Texts]) -> Mapping[str, Texts]:
    """Name listed runs by the first that tells them apart: file name, folder, path, place in the list."""
    if isinstance(runs, Mapping):
        return runs
    paths = [Path(name_of(run, f"run {number}")) for number, run in enumerate(runs, start=1)]
    choices = (
        [path.stem.removesuffix(".predictions") for path in paths],
        [path.absolute().parent.name for path in paths],
        [str(path) for path in paths],
    )
    numbered = [f"{path} ({number})" for number, path in enumerate(paths, start=1)]
    names = next((names for names in choices if all(names) and len(set(names)) == len(names)), numbered)
    return dict(zip(names, runs, strict=True))
