"""Tables as text, Markdown, LaTeX and CSV, in which a user's text stays text."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from paracap.errors import ParacapError
from paracap.text.display import printable, quoted
from paracap.text.spreadsheets import as_csv


@dataclass(frozen=True)
class Table:
    """The first `label_columns` columns are names, set to the left; the rest are numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    label_columns: int = 1
    best: Collection[tuple[int, int]] = ()  # the row and column of each figure that is set in bold

    def draw(self, table_format: str, escape: Callable[[str], str] = str, bold: str = "%s") -> str:
        """The header and the rows, escaped, in one of tabulate's formats."""
        from tabulate import tabulate  # Slow to import, and `--json` does without it.

        header, *rows = [[escape(printable(cell)) for cell in row] for row in (self.header, *self.rows)]
        for row, column in self.best:
            figure, space, rest = rows[row][column].partition(" ")
            rows[row][column] = bold % figure + space + rest
        alignment = ["left" if column < self.label_columns else "right" for column in range(len(header))]
        return tabulate(rows, header, table_format, colalign=alignment, disable_numparse=True)


class TableReport(dict[str, Any]):
    """A result that is a plain dict to JSON, and tables with a signature to a reader."""

    def tables(self) -> list[Table]:
        raise NotImplementedError

    def records(self) -> list[dict[str, Any]]:
        """The lines of its CSV, without the signature."""
        table = self.tables()[0]
        return [dict(zip(table.header, row, strict=True)) for row in table.rows]

    def csv(self) -> bytes:
        records = self.records()
        keys = dict.fromkeys(key for record in records for key in record)
        columns = {key: [record.get(key) for record in records] for key in keys}
        return as_csv(columns | {"signature": [self["signature"]] * len(records)})

    def render(self, style: str = "text") -> str:
        """Return the tables as `text`, `markdown`, `latex` or `csv`."""
        if style not in FORMATS:
            raise ParacapError(f"there is no format {quoted(style)}; choose among {', '.join(FORMATS)}")
        if style == "csv":
            return "\n".join(self.csv().decode().splitlines())
        draw, sign = STYLES[style]
        return "\n\n".join([*map(draw, self.tables()), sign(printable(self["signature"]))])

    def __str__(self) -> str:
        return self.render()

    def _repr_markdown_(self) -> str:
        return self.render("markdown")


def as_text(table: Table) -> str:
    return f"{printable(table.title)}\n{table.draw('simple')}"


def as_markdown(table: Table) -> str:
    return f"**{escape_markdown(printable(table.title))}**\n\n{table.draw('pipe', escape_markdown, '**%s**')}"


def as_latex(table: Table) -> str:
    # tabulate's own escaping passes `|`, `[` and `--`, which LaTeX does not print as typed.
    drawn = table.draw("latex_raw", escape_latex, r"\textbf{%s}")
    for rule in ("toprule", "midrule", "bottomrule"):
        drawn = drawn.replace("\n\\hline", f"\n\\{rule}", 1)
    return f"% {printable(table.title)}\n{drawn}"


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~&$])", r"\\\1", text)


_GREEK = "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu pi rho sigma tau phi psi omega Delta"
_MATH = zip("αβγδεζηθκλμπρστφψωΔ≤≥≈±×", f"{_GREEK} leq geq approx pm times".split(), strict=True)
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # after a row's \\ they would be read as its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}"}
    | {sign: f"$\\{name}$" for sign, name in _MATH}  # pdfLaTeX knows few signs beyond Latin
    | {"`": r"\textasciigrave{}"}  # after ! or ? it would turn them over
)


def escape_latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(_LATEX))  # two hyphens would become a dash


# For each style, how to draw a table and how to set the signature.
STYLES: dict[str, tuple[Callable[[Table], str], Callable[[str], str]]] = {
    "text": (as_text, str),
    "markdown": (as_markdown, escape_markdown),
    "latex": (as_latex, "% {}".format),
}
FORMATS = (*STYLES, "csv")
