"""How scores and comparisons are laid out for a reader."""

from collections.abc import Mapping
from typing import Any

from paracap.evaluation.labels import DIAGNOSTICS, LABELS, PARAGRAPH_LEVEL, SENTENCE_LEVEL
from paracap.evaluation.tables import Table
from paracap.metrics.sentence_level import POSITIONS
from paracap.text.display import counted


def score_tables(scores: Mapping[str, Any]) -> list[Table]:
    paragraph_level = [
        [label, _number(scores[key])] for key, label in PARAGRAPH_LEVEL.items() if key in scores
    ]
    diagnostics = [
        [label, _number(scores[key]), _number(scores[f"reference_{key}"])]
        for key, label in DIAGNOSTICS.items()
        if key in scores
    ]
    tables = [
        Table(
            f"Paragraph level, {counted(scores['images'], 'image')} (×100)",
            ["Metric", "Score"],
            paragraph_level,
        ),
        _sentence_table(scores),
        Table(
            "Repetition, variety, objects and length", ["Measure", "Predictions", "References"], diagnostics
        ),
    ]
    return [table for table in tables if table.rows]


def _sentence_table(scores: Mapping[str, Any]) -> Table:
    by_position = scores.get("by_position", {})
    rows = [["All", *(_with_margin(scores[key], scores[f"{key}_margin"]) for key in by_position)]]
    for position in range(POSITIONS):
        cells = [
            _with_margin(curve["mean"][position], curve["margin"][position]) for curve in by_position.values()
        ]
        rows.append([str(position + 1), *cells])
    header = ["Sentence", *(SENTENCE_LEVEL[key] for key in by_position)]
    return Table("Sentence level, with 95% margins (×100)", header, rows if by_position else [])


def comparison_tables(comparison: Mapping[str, Any]) -> list[Table]:
    runs, baseline, references = comparison["runs"], comparison["baseline"], comparison["references"]
    labels = {key: label for key, label in LABELS.items() if key in runs[baseline]}
    side_by_side, differences = [], []
    for key, label in labels.items():
        own_value = [_number(references[key]) if key in references else ""] if references else []
        side_by_side.append([label, *(_with_interval(run[key]) for run in runs.values()), *own_value])
        for name, run in runs.items():
            if "p" in (result := run[key]):
                bounds = "[{:+.2f}, {:+.2f}]".format(*result["difference_interval"])
                differences.append(
                    [label, name, f"{result['difference']:+.2f}", bounds, _p_value(result["p"])]
                )
    return [
        Table(
            f"Scores on {counted(comparison['images'], 'image')}, with 95% intervals",
            ["Metric", *runs, *(["References"] if references else [])],
            side_by_side,
        ),
        Table(
            f"Differences from {baseline}, by paired bootstrap",
            ["Metric", "Run", "Difference", "95% interval", "p"],
            differences,
            label_columns=2,
        ),
    ]


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.2f}"


def _with_margin(mean: float, margin: float) -> str:
    return f"{mean:.2f} ± {margin:.2f}"


def _with_interval(result: Mapping[str, Any]) -> str:
    bounds = " [{:.2f}, {:.2f}]".format(*result["interval"]) if "interval" in result else ""
    return _number(result["score"]) + bounds


def _p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"
