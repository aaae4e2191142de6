"""A reproduced table as text, as files and as a figure."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from paracap.evaluation.labels import DIAGNOSTICS, PARAGRAPH_LEVEL, SENTENCE_LEVEL
from paracap.evaluation.tables import STYLES, Table, TableReport
from paracap.outputs import reproduced_table
from paracap.reproduction.aggregation import GAP
from paracap.reproduction.papers import PaperTable
from paracap.text.display import counted, printable

_LABELS = PARAGRAPH_LEVEL | SENTENCE_LEVEL | DIAGNOSTICS | {GAP: "Grounding gap"}


class ReproducedTable(TableReport):
    """What `TABLE.json` holds, as a dict. It shows itself as the table, its claims and its notes."""

    def tables(self) -> list[Table]:
        return [self._scores(), self._claims()]

    def render(self, style: str = "text") -> str:
        tables = super().render(style)
        return "\n\n".join([tables, *(STYLES[style][1](printable(note)) for note in self["notes"])])

    def _scores(self) -> Table:
        keys, seeds = [*self["metrics"], "words", GAP], len(self["seeds"])
        lines = []
        for label, row in self["rows"].items():
            lines.append([label, *(_with_deviation(row["scores"][key], key) for key in keys)])
            if published := row.get("published"):
                cells = (f"{published[key]:.2f}" if key in published else "" for key in keys)
                lines.append([f"{label}, published", *cells])
        over = f"mean ± SD of {seeds} seeds" if seeds > 1 else "one seed"
        title = f"{self['title']} ({counted(self['images'], 'test image')}, {over})"
        return Table(title, ["Model", *map(_LABELS.__getitem__, keys)], lines)

    def _claims(self) -> Table:
        intervals = {"interval": "95%, images"}
        if len(self["seeds"]) > 1:
            intervals = {"image_interval": "95%, images", "interval": "95%, images and seeds"}
        lines = []
        for claim in self["claims"]:
            means = (self["rows"][label]["scores"][claim["metric"]]["mean"] for label in claim["rows"])
            cells = ["{:.2f} vs {:.2f}".format(*means), f"{claim['difference']:+.2f}"]
            cells += ["[{:+.2f}, {:+.2f}]".format(*claim[key]) for key in intervals]
            lines.append([claim["claim"], _LABELS[claim["metric"]], *cells, claim["verdict"]])
        header = ["Claim", "Metric", "Ours", "Difference", *intervals.values(), "Verdict"]
        return Table("The paper's claims, on our runs", header, lines, label_columns=2)


def write_table(result: ReproducedTable, table: PaperTable, stem: Path) -> None:
    texts = {".md": result.render("markdown"), ".tex": result.render("latex")}
    with reproduced_table(stem.name).writing(stem.parent) as partial:
        for ending, text in (texts | {".json": json.dumps(result, indent=2)}).items():
            (partial / f"{stem.name}{ending}").write_bytes(f"{text}\n".encode())
        if table.figure:
            _draw(result, table).savefig(partial / f"{stem.name}.png", dpi=150)


def _draw(result: ReproducedTable, table: PaperTable) -> Any:
    from paracap.reporting import plot_by_position, plot_gains  # matplotlib is slow to import

    rows = result["rows"]
    if table.figure == "by_position":
        return plot_by_position(rows)
    means = {
        label: {key: row["scores"][key]["mean"] for key in result["metrics"]} for label, row in rows.items()
    }
    return plot_gains(means, next(iter(means)))


def _with_deviation(score: Mapping[str, Any], key: str) -> str:
    digits = 1 if key == "words" else 2
    return " ± ".join(f"{value:.{digits}f}" for value in (score["mean"], score["sd"]) if value is not None)
