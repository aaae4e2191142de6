"""What the plots share: a figure that needs no pyplot, the colours, and users' text as typed."""

import io
import math
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from paracap.text.display import printable

# Okabe and Ito's, which stay apart for colour-blind readers, and three more.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#555555", "#882255", "#999933", "#332288"),
)
# Otherwise "$5 or $6" is set as a formula, and "$\x$" is an error.
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}


class Plot(Figure):
    """Jupyter shows a plain Figure only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        return as_png(self)


def as_png(figure: Figure, dpi: int = 100) -> bytes:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=dpi)
    return png.getvalue()


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def grid_shape(count: int, max_columns: int) -> tuple[int, int]:
    """Rows and columns, with the rows as even as can be."""
    rows = math.ceil(count / max_columns)
    return rows, math.ceil(count / rows)


def panels(count: int, max_columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels of one size in inches."""
    rows, columns = grid_shape(count, max_columns)
    figure = Plot(figsize=(columns * width, rows * height), layout=ConstrainedLayoutEngine(hspace=0.08))
    made = [figure.add_subplot(rows, columns, number + 1) for number in range(count)]
    for axes in made:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="#e6e6e6")
        axes.set_axisbelow(True)
    return figure, made


def add_legend(figure: Figure, entries: Sequence[tuple[Artist, object]], **placing: Any) -> None:
    """By default below the panels, in as many columns as fit."""
    labels = [printable(label) for _, label in entries]
    inches = 0.8 + 0.085 * max(map(len, labels))
    below = {"loc": "outside lower center", "ncols": max(1, int(figure.get_figwidth() / inches))}
    # The labels come afterwards, since matplotlib may drop one that starts with an underscore.
    legend = figure.legend(
        [handle for handle, _ in entries], [" "] * len(labels), frameon=False, **(placing or below)
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **AS_TYPED)
