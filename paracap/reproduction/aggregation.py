"""Aggregating scores over seeds: a table's rows, and the verdicts on its claims."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from paracap.evaluation.labels import LABELS
from paracap.metrics.bootstrap import Estimate
from paracap.reproduction.papers import Claim, PaperTable, Row
from paracap.reproduction.score_cache import BOOTSTRAP_SEED, RunScores

GAP = "grounding_gap"

ScoresByRow = Mapping[Row, Sequence[RunScores]]


def summarise_rows(table: PaperTable, scored: ScoresByRow, official: bool) -> dict[str, dict[str, Any]]:
    """Each row's scores over the seeds. A metric that any run lacks is left out of all."""
    keys = [key for key in (*LABELS, GAP) if _all_have(scored, key)]
    rows = {}
    for row, published in table.rows.items():
        seeds = [one.scores for one in scored[row]]
        summary: dict[str, Any] = {
            "recipe": row.recipe,
            "scores": {key: _mean_and_sd([one[key] for one in seeds]) for key in keys},
        }
        if table.figure == "by_position":
            summary["by_position"] = {key: _mean_curve(seeds, key) for key in table.metrics if key in keys}
        if official and published:
            summary["published"] = dict(zip(table.metrics, published, strict=True))
        rows[row.label] = summary
    return rows


def evaluate_claims(table: PaperTable, scored: ScoresByRow) -> list[dict[str, Any]]:
    return [
        _evaluate_claim(claim, metric, scored)
        for claim in table.claims
        for metric in claim.metrics
        if _all_have(scored, metric)
    ]


def _evaluate_claim(claim: Claim, metric: str, scored: ScoresByRow) -> dict[str, Any]:
    one, other = (
        Estimate.of(
            [one.scores[metric] for one in scored[row]], [one.resampled[metric] for one in scored[row]]
        )
        for row in (claim.row, claim.other)
    )
    test = one.test_against(other, BOOTSTRAP_SEED)
    low, high = test["interval"]
    higher, lower = ("held", "reversed") if claim.verb == "beats" else ("reversed", "held")
    return {
        "claim": f"{claim.row.label} {claim.verb} {claim.other.label}",
        "rows": [claim.row.label, claim.other.label],
        "metric": metric,
        **test,
        "verdict": higher if low > 0 else lower if high < 0 else "not resolved",
    }


def _all_have(scored: ScoresByRow, key: str) -> bool:
    return all(key in one.scores for seeds in scored.values() for one in seeds)


def _mean_and_sd(values: list[float]) -> dict[str, Any]:
    deviation = float(np.std(values, ddof=1)) if len(values) > 1 else None
    return {"mean": float(np.mean(values)), "sd": deviation, "by_seed": values}


def _mean_curve(seeds: Sequence[Mapping[str, Any]], key: str) -> dict[str, list[float]]:
    curves = [one["by_position"][key] for one in seeds]
    return {part: np.mean([curve[part] for curve in curves], axis=0).tolist() for part in ("mean", "margin")}
