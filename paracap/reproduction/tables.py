"""A reproduced table as text, as files and as a figure."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from paracap.evaluation.labels import LABELS, PARAGRAPH_LEVEL, SENTENCE_LEVEL
from paracap.evaluation.score_tables import OVER_IMAGES, OVER_SEEDS, format_interval, signed
from paracap.evaluation.tables import STYLES, Table, TableReport, escape_latex
from paracap.outputs import SEED_SCORES, reproduced_table
from paracap.reproduction.aggregation import NO_LENGTH_PENALTY
from paracap.reproduction.runs import GAP
from paracap.text.display import counted, printable


class ReproducedTable(TableReport):
    """What `TABLE.json` holds, as a dict. It shows itself as the table, its claims and its notes."""

    def tables(self) -> list[Table]:
        return [self._scores(), self._intervals(), *([self._claims()] if self["claims"] else [])]

    def render(self, style: str = "text") -> str:
        if style == "csv":
            return super().render(style)
        tables, as_note = super().render(style), STYLES[style][1]
        # The rows' marks are printed, so their notes must not be LaTeX comments.
        as_footnote = escape_latex if style == "latex" else as_note
        footnotes = [as_footnote(_on_one_line(f"{mark} {note}")) for note, mark in self._marks().items()]
        return "\n\n".join([tables, *footnotes, *(as_note(_on_one_line(note)) for note in self["notes"])])

    def records(self) -> list[dict[str, Any]]:
        """A line for each row and seed. The means, intervals and `best` are the whole row's."""
        lines = []
        for label, row in self.scored_rows().items():
            shown = {key: score for key in self._keys() if (score := row["scores"].get(key))}
            summary = {"best": " ".join(key for key, score in shown.items() if "best" in score)}
            for key, score in shown.items():
                figures = [score["mean"], *score.get("interval", ())]
                summary |= dict(zip([f"{key}_mean", f"{key}_low", f"{key}_high"], figures, strict=False))
            for place, seed in enumerate(self["seeds"] if "run" in row else [None]):
                scores = {key: score["by_seed"][place] for key, score in row["scores"].items()}
                lines.append(
                    {"row": printable(label), "run": row.get("run"), "seed": seed} | scores | summary
                )
        return lines

    def scored_rows(self) -> dict[str, dict[str, Any]]:
        return {label: row for label, row in self["rows"].items() if "scores" in row}

    def _keys(self) -> list[str]:
        twins = {"cider": ["cider", NO_LENGTH_PENALTY]}
        return list(
            dict.fromkeys([*(one for key in self["metrics"] for one in twins.get(key, [key])), "words", GAP])
        )

    def _scores(self) -> Table:
        keys, seeds, marks = self._keys(), len(self["seeds"]), self._marks()
        lines: list[list[str]] = []
        best = []
        for label, row in self["rows"].items():
            own = []
            if scores := row.get("scores"):
                own.append(
                    [label, *(_with_deviation(scores[key], key) if key in scores else "" for key in keys)]
                )
                best += [
                    (len(lines), at) for at, key in enumerate(keys, start=1) if "best" in scores.get(key, ())
                ]
            if published := row.get("published"):
                cells = (f"{published[key]:.2f}" if key in published else "" for key in keys)
                own.append([f"{label}, published", *cells])
            if "note" in row:
                own[0][0] += f" {marks[row['note']]}"
            lines += own
        over = f"mean ± SD of {seeds} seeds" if seeds > 1 else "one seed"
        images = counted(self["images"], "test image" if self["split"] == "test" else "validation image")
        return Table(
            f"{self['title']} ({images}, {over})", ["Model", *map(self._heading, keys)], lines, best=best
        )

    def _intervals(self) -> Table:
        rows = self.scored_rows()
        keys = [
            key
            for key in self._keys()
            if all("interval" in row["scores"].get(key, ()) for row in rows.values())
        ]
        lines = [
            [label, *("[{:.2f}, {:.2f}]".format(*row["scores"][key]["interval"]) for key in keys)]
            for label, row in rows.items()
        ]
        over = "images and seeds" if self["seeds"][1:] else "images"
        return Table(f"95% intervals over {over}", ["Model", *map(self._heading, keys)], lines)

    def _claims(self) -> Table:
        intervals = {"interval": OVER_IMAGES}
        if len(self["seeds"]) > 1:
            intervals = {"image_interval": OVER_IMAGES, "interval": OVER_SEEDS}
        lines = []
        for claim in self["claims"]:
            for test in filter(None, (claim, claim.get("no_length_penalty"))):
                means = (self["rows"][label]["scores"][test["metric"]]["mean"] for label in claim["rows"])
                cells = ["{:.2f} vs {:.2f}".format(*means), signed(test["difference"])]
                cells += [format_interval(test[key]) for key in intervals]
                text = claim["claim"] if test is claim else ""  # nobody claimed the second
                lines.append([text, self._heading(test["metric"]), *cells, test["verdict"]])
        header = ["Claim", "Metric", "Ours", "Difference", *intervals.values(), "Verdict"]
        title = "The paper's claims, on our runs" if self["benchmark"] else "Claims"
        return Table(title, header, lines, label_columns=2)

    def _heading(self, key: str) -> str:
        """A paper's sentence-level table says so in its title."""
        shown = {*self["metrics"], *(claim["metric"] for claim in self["claims"])}
        short = SENTENCE_LEVEL if self["benchmark"] and not shown & PARAGRAPH_LEVEL.keys() else {}
        return (LABELS | short | {GAP: "Grounding gap"}).get(key, key)

    def _marks(self) -> dict[str, str]:
        notes = dict.fromkeys(row["note"] for row in self["rows"].values() if "note" in row)
        return {note: f"({number})" for number, note in enumerate(notes, start=1)}


def check_place(stem: Path) -> None:
    reproduced_table(stem.name).check(stem.parent)
    SEED_SCORES.check(f"{stem}.csv")


def write_table(result: ReproducedTable, figure: str | None, stem: Path) -> None:
    texts = {".md": result.render("markdown"), ".tex": result.render("latex")}
    check_place(stem)
    with reproduced_table(stem.name).writing(stem.parent) as partial:
        for ending, text in (texts | {".json": json.dumps(result, indent=2)}).items():
            (partial / f"{stem.name}{ending}").write_bytes(f"{text}\n".encode())
        (partial / f"{stem.name}.csv").write_bytes(result.csv())
        if figure:
            _draw(result, figure).savefig(partial / f"{stem.name}.png", dpi=150)


def _draw(result: ReproducedTable, figure: str) -> Any:
    from paracap.reporting import plot_by_position, plot_gains  # matplotlib is slow to import

    rows = result.scored_rows()
    if figure == "by_position":
        return plot_by_position(rows)
    means = {
        label: {key: row["scores"][key]["mean"] for key in result["metrics"] if key in row["scores"]}
        for label, row in rows.items()
    }
    return plot_gains(means, next(iter(means)))


def _with_deviation(score: Mapping[str, Any], key: str) -> str:
    digits = 1 if key == "words" else 2
    return " ± ".join(f"{value:.{digits}f}" for value in (score["mean"], score["sd"]) if value is not None)


def _on_one_line(text: str) -> str:
    return printable(" ".join(text.split()))
