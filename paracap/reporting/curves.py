"""Training curves through both phases."""

from collections.abc import Mapping

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from paracap.data.readers.formats.paths import PathLike
from paracap.errors import ParacapError
from paracap.evaluation.labels import name_runs
from paracap.reporting.figures import add_legend, colour, panels
from paracap.reporting.history import History, read_history

PANELS = {
    "Loss per word": ("train/loss_per_word", "val/loss_per_word"),
    "CIDEr": ("val/cider",),
    "Grounding gap": ("val/grounding_gap",),
    "Reward": ("train/reward", "val/reward"),
}
COLUMNS = [column for columns in PANELS.values() for column in columns]

_STYLES: dict[str, dict] = {
    "train": {"linewidth": 1, "alpha": 0.55},
    "val": {"linewidth": 1.6, "marker": "o", "markersize": 3.5},
}
_SWITCH: dict = {"linestyle": "--", "linewidth": 1}
_MAX_POINTS = 300


def plot_training(*runs: PathLike) -> Figure:
    """The loss, validation CIDEr, grounding gap and reward by step, from each run folder's `metrics.csv`.

    A dashed line marks where the self-critical phase began.
    """
    if not runs:
        raise ParacapError("no run is named; give one or more run folders")
    return plot_histories({name: read_history(run, COLUMNS) for name, run in name_runs(runs).items()})


def plot_histories(histories: Mapping[str, History]) -> Figure:
    logged = {column for history in histories.values() for column in history.curves}
    shown = {title: columns for title, columns in PANELS.items() if logged.intersection(columns)}
    figure, made = panels(len(shown), 3, 3.4 if len(shown) == 3 else 5.1, 3.0)
    for axes, (title, columns) in zip(made, shown.items(), strict=True):
        for number, (curves, switch) in enumerate(histories.values()):
            for column in filter(curves.__contains__, columns):
                style = _STYLES[column.partition("/")[0]]
                if len(curves[column]) == 1:  # which a line would not show
                    style = {"marker": "."} | style
                axes.plot(*_thinned(curves[column]), color=colour(number), label=column, **style)
            if switch is not None:
                axes.axvline(switch, color=colour(number), **_SWITCH)
        axes.set(title=title, xlabel="Step")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        if axes is not made[0]:
            axes.sharex(made[0])
    made[0].autoscale(axis="x")

    entries: list[tuple[Artist, str]] = [
        (Line2D([], [], color=colour(number), linewidth=5), name) for number, name in enumerate(histories)
    ]
    keys = {"Training": _STYLES["train"], "Validation": _STYLES["val"]}
    if any(history.switch is not None for history in histories.values()):
        keys["Self-critical phase begins"] = _SWITCH
    add_legend(figure, entries + [(Line2D([], [], color="#444", **keys[key]), key) for key in keys])
    return figure


def _thinned(curve: Mapping[int, float]) -> np.ndarray:
    """[2, points] steps and values. A long curve is averaged in runs, or its noise fills the panel."""
    parts = np.array_split(np.array(list(curve.items())), min(len(curve), _MAX_POINTS))
    return np.array([part.mean(axis=0) for part in parts]).T
