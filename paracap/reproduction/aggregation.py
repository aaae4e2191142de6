"""Aggregating scores over seeds: a table's rows, and the verdicts on its claims."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from paracap.evaluation.labels import best_of
from paracap.metrics.bootstrap import Estimate
from paracap.reproduction.score_cache import BOOTSTRAP_SEED, RunScores
from paracap.reproduction.table_spec import Claim, TableSpec

NO_LENGTH_PENALTY = "cider_no_length_penalty"

ScoresByRow = Mapping[str, Sequence[RunScores]]


def summarise_rows(
    table: TableSpec,
    scored: ScoresByRow,
    keys: Sequence[str],
    with_published: bool,
    lower_is_better: Collection[str] = (),
) -> dict[str, dict[str, Any]]:
    """Each row's scores over the seeds, with its note and, if asked, its published scores."""
    rows: dict[str, dict[str, Any]] = {}
    for label, annotations in table.annotations.items():
        summary: dict[str, Any] = {}
        if seeds := scored.get(label):
            scores = {key: _over_seeds(seeds, key) for key in keys if key in seeds[0].scores}
            if row := table.rows.get(label):
                summary = {"recipe": row.training.recipe, "run": row.training.name, "scores": scores}
            else:
                summary = {"predictions": table.files[label].name, "scores": scores}
            if table.figure == "by_position":
                drawn = [key for key in table.columns if key in seeds[0].scores["by_position"]]
                summary["by_position"] = {key: _mean_curve(seeds, key) for key in drawn}
        if with_published and annotations["published"]:
            summary["published"] = annotations["published"]
        if summary:
            rows[label] = summary | ({"note": annotations["note"]} if annotations["note"] else {})
    for key in keys:
        means = {
            label: row["scores"][key]["mean"] for label, row in rows.items() if key in row.get("scores", ())
        }
        for label in best_of(means, key, lower_is_better):
            rows[label]["scores"][key]["best"] = True
    return rows


def evaluate_claims(
    table: TableSpec, scored: ScoresByRow, lower_is_better: Collection[str] = ()
) -> list[dict[str, Any]]:
    return [
        {"claim": f"{claim.row} {claim.verb} {claim.other}", "rows": [claim.row, claim.other]}
        | _evaluate(claim, metric, scored, metric in lower_is_better)
        for claim in table.claims
        for metric in claim.metrics
        if metric in scored[claim.row][0].scores  # some diagnostics are only for English
    ]


def _evaluate(claim: Claim, metric: str, scored: ScoresByRow, lower_is_better: bool) -> dict[str, Any]:
    one, other = (_estimate(scored[label], metric) for label in (claim.row, claim.other))
    result = {"metric": metric, **one.test_against(other, BOOTSTRAP_SEED)}
    says_higher = claim.verb == "scores above" or (claim.verb == "beats" and not lower_is_better)
    higher, lower = ("held", "reversed") if says_higher else ("reversed", "held")
    low, high = result["interval"]
    result["verdict"] = higher if low > 0 else lower if high < 0 else "not resolved"
    if metric == "cider" and NO_LENGTH_PENALTY not in claim.metrics:
        result["no_length_penalty"] = _evaluate(claim, NO_LENGTH_PENALTY, scored, lower_is_better)
    return result


def _estimate(seeds: Sequence[RunScores], key: str) -> Estimate:
    return Estimate.of([one.scores[key] for one in seeds], [one.resampled[key] for one in seeds])


def _over_seeds(seeds: Sequence[RunScores], key: str) -> dict[str, Any]:
    values = [one.scores[key] for one in seeds]
    deviation = float(np.std(values, ddof=1)) if len(values) > 1 else None
    summary: dict[str, Any] = {"mean": float(np.mean(values)), "sd": deviation, "by_seed": values}
    if key in seeds[0].resampled:
        summary["interval"] = _estimate(seeds, key).interval(BOOTSTRAP_SEED)
    return summary


def _mean_curve(seeds: Sequence[RunScores], key: str) -> dict[str, list[float]]:
    curves = [one.scores["by_position"][key] for one in seeds]
    return {part: np.mean([curve[part] for curve in curves], axis=0).tolist() for part in ("mean", "margin")}
