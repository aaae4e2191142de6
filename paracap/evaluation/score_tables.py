"""How scores and comparisons are laid out for a reader."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from paracap.evaluation.labels import DIAGNOSTICS, IMAGE_LEVEL, PARAGRAPH_LEVEL, SENTENCE_LEVEL, label_of
from paracap.evaluation.tables import Table
from paracap.metrics.bootstrap import LEVEL
from paracap.metrics.sentence_level import POSITIONS
from paracap.text.display import counted

OVER_IMAGES, OVER_SEEDS = "95%, images", "95%, images and seeds"


def score_tables(scores: Mapping[str, Any], results: Mapping[str, Mapping[str, Any]]) -> list[Table]:
    """`results` has each key's `score` and, where there is one, its `interval`."""
    people = ["References"] if "reference_words" in scores else []
    diagnostics = [
        [label, _with_interval(results[key]), *(_number(scores[f"reference_{key}"]) for _ in people)]
        for key, label in DIAGNOSTICS.items()
        if key in results and "distinct1" in results
    ]
    others = results.keys() - {*scores.get("by_position", ()), *(DIAGNOSTICS if diagnostics else ())}
    heading = "Score [95% interval]" if any("interval" in one for one in results.values()) else "Score"

    def listing(title: str, keys: Collection[str]) -> Table:
        rows = [[label_of(key), _with_interval(result)] for key, result in results.items() if key in keys]
        return Table(title, ["Metric", heading], rows)

    images = counted(scores["images"], "image")
    tables = [
        listing(f"Paragraph level, {images} (×100)", PARAGRAPH_LEVEL),
        listing(f"Against the image, {images} (×100)", IMAGE_LEVEL),
        listing(f"Your own metrics, {images}", others - {*PARAGRAPH_LEVEL, *IMAGE_LEVEL}),
        _sentence_table(scores),
        Table("Repetition, variety, objects and length", ["Measure", heading, *people], diagnostics),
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
    labels = {key: label_of(key) for key in runs[baseline]}
    seeds = comparison.get("seeds")
    intervals = {"difference_interval": "95% interval"}
    if seeds:
        intervals = {"difference_image_interval": OVER_IMAGES, "difference_interval": OVER_SEEDS}
    side_by_side, differences = [], []
    for key, label in labels.items():
        own_value = [_number(references[key]) if key in references else ""] if references else []
        side_by_side.append([label, *(_with_interval(run[key]) for run in runs.values()), *own_value])
        for name, run in runs.items():
            if "p" in (result := run[key]):
                bounds = [format_interval(result[part]) for part in intervals]
                differences.append(
                    [label, name, signed(result["difference"]), *bounds, format_p(result["p"])]
                )
    names = [f"{name} ({counted(seeds[name], 'seed')})" if seeds else name for name in runs]
    over = " over images and seeds" if seeds else ""
    return [
        Table(
            f"Scores on {counted(comparison['images'], 'image')}, with 95% intervals{over}",
            ["Metric", *names, *(["References"] if references else [])],
            side_by_side,
            best={
                (row, column)
                for row, key in enumerate(labels)
                for column, run in enumerate(runs.values(), start=1)
                if "best" in run[key]
            },
        ),
        Table(
            f"Differences from {baseline}, by paired bootstrap",
            ["Metric", "Run", "Difference", *intervals.values(), "p"],
            differences,
            label_columns=2,
        ),
    ]


def score_record(key: str, result: Mapping[str, Any]) -> dict[str, Any]:
    """For a CSV, with each interval in two columns."""
    record = {"metric": key}
    for name, value in result.items():
        if name.endswith("interval"):
            record |= {
                name.replace("interval", end): bound
                for end, bound in zip(("low", "high"), value, strict=True)
            }
        elif name not in ("by_seed", "best"):
            record[name] = value
    return record


def signed(difference: float) -> str:
    """With two decimals, or one digit where those would make it look like 0."""
    if difference == 0:
        return "0.00"
    return f"{difference:+.2f}" if abs(difference) >= 0.005 else f"{difference:+.1g}"


def format_interval(bounds: Sequence[float]) -> str:
    return f"[{signed(bounds[0])}, {signed(bounds[1])}]"


def format_p(p: float) -> str:
    """Never rounded up to the level."""
    return "<0.001" if p < 0.001 else f"{min(p, LEVEL - 0.001) if p < LEVEL else p:.3f}"


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.2f}"


def _with_margin(mean: float, margin: float) -> str:
    return f"{mean:.2f} ± {margin:.2f}"


def _with_interval(result: Mapping[str, Any]) -> str:
    bounds = " [{:.2f}, {:.2f}]".format(*result["interval"]) if "interval" in result else ""
    return _number(result["score"]) + bounds
