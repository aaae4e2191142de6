"""Scores by sentence position (Bypass, Fig. 2), and gains over a baseline (CAE-LSTM, Fig. 5)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from paracap.errors import ParacapError
from paracap.evaluation.labels import LABELS, PARAGRAPH_LEVEL, SENTENCE_LEVEL
from paracap.reporting.figures import AS_TYPED, add_legend, colour, panels
from paracap.text.display import listed, printable, quoted

Runs = Mapping[str, Mapping[str, Any]]


def plot_by_position(scores: Runs) -> Figure:
    """A panel for each sentence-level score, with a curve and its 95% band for each run.

    `scores` maps each run's name to its result of `paracap.score`.
    """
    _check_runs(scores)
    for name, own in scores.items():
        if "by_position" not in own:
            raise ParacapError(
                f"{quoted(name)} has no scores by position; score it with sentence_level among the metrics"
            )
    keys = [key for key in SENTENCE_LEVEL if all(key in own["by_position"] for own in scores.values())]
    figure, made = panels(len(keys), 3, 3.4, 2.6)
    lines = {}
    for axes, key in zip(made, keys, strict=True):
        for number, (name, own) in enumerate(scores.items()):
            mean, margin = (np.array(own["by_position"][key][part]) for part in ("mean", "margin"))
            positions = np.arange(1, len(mean) + 1)
            (lines[name],) = axes.plot(positions, mean, "o-", color=colour(number), markersize=4)
            axes.fill_between(positions, mean - margin, mean + margin, color=colour(number), alpha=0.15, lw=0)
        axes.set(title=SENTENCE_LEVEL[key], xlabel="Sentence", xticks=positions, ylim=(0, None))
    add_legend(figure, [(line, name) for name, line in lines.items()])
    return figure


def plot_gains(scores: Runs, baseline: str) -> Figure:
    """Bars of each run's gain over the run named `baseline`, in points, for the metrics that all runs have.

    `scores` maps each run's name to its figures by metric. Of a whole result of `paracap.score`, the
    paragraph-level scores are drawn.
    """
    _check_runs(scores)
    if baseline not in scores:
        raise ParacapError(f"there is no run {quoted(baseline)}; choose the baseline among {listed(scores)}")
    others = {name: own for name, own in scores.items() if name != baseline}
    if not others:
        raise ParacapError(f"{quoted(baseline)} is the only run; add one to set against it")
    base = scores[baseline]
    offered = PARAGRAPH_LEVEL if "signature" in base else base
    keys = [key for key in offered if all(key in own for own in scores.values())]
    if not keys:
        raise ParacapError("the runs have no paragraph-level score in common; score them by the same metrics")

    figure, (axes,) = panels(1, 1, max(7, len(keys) * (0.4 + 0.42 * len(others))), 3.8)
    width = 0.8 / max(len(others), 2)
    entries: list[tuple[Artist, str]] = []
    for number, (name, own) in enumerate(scores.items()):
        if name == baseline:
            continue
        places = np.arange(len(keys)) + (len(entries) - (len(others) - 1) / 2) * width
        bars = axes.bar(places, [own[key] - base[key] for key in keys], width, color=colour(number))
        axes.bar_label(bars, fmt="%+.2f", fontsize=8, padding=2)
        entries.append((bars[0], name))
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set_xticks(range(len(keys)), [printable(LABELS.get(key, key)) for key in keys], **AS_TYPED)
    axes.set_title(f"Gain over {printable(baseline)}", **AS_TYPED)
    axes.set_ylabel("Points")
    axes.margins(y=0.12)
    add_legend(figure, entries)
    return figure


def _check_runs(scores: Runs) -> None:
    if not (
        scores and isinstance(scores, Mapping) and all(isinstance(one, Mapping) for one in scores.values())
    ):
        raise ParacapError('give each run under a name, as in {"bypass": paracap.score(...)}')
