"""Reading a run's `metrics.csv`."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from paracap.data.readers.formats.tables import Row, delimited_rows, is_blank
from paracap.data.readers.formats.text_files import decode, read_contents
from paracap.errors import ParacapError
from paracap.text.display import printable, quoted

FILE = "metrics.csv"
_PHASES = ("cross_entropy", "self_critical")


class History(NamedTuple):
    curves: dict[str, dict[int, float]]  # for each column, its value by step, in the order of the steps
    switch: int | None  # the first phase's last step, if the second followed


def read_history(run: Path, columns: Sequence[str]) -> History:
    """Those of `columns` that a run folder, or the file itself, has figures for."""
    path = run / FILE if run.is_dir() else run
    if not path.is_file():
        raise ParacapError(f"{printable(path)} does not exist; name the folder of a run that has logged")
    contents = read_contents(path)
    rows = delimited_rows(decode(contents), contents.name, lambda top: any(map(_is_header, top)))
    if rows is None:
        raise ParacapError(f"{contents.name} has no columns phase and step; use the file that `fit` wrote")
    top = next(number for number, row in enumerate(rows) if _is_header(row))
    header = _names(rows[top])

    curves: defaultdict[str, dict[int, float]] = defaultdict(dict)
    last_steps: dict[str, int] = {}
    for row in rows[top + 1 :]:
        if not all(map(is_blank, row.cells[len(header) :])):
            raise ParacapError(f"{row.place} has more cells than the header; use the file that `fit` wrote")
        cells = {name: cell for name, cell in zip(header, row.cells, strict=False) if not is_blank(cell)}
        logged = [column for column in columns if column in cells]
        if not logged or _is_header(row):
            continue
        step = _step(cells.get("step", ""), row)
        phase = cells.get("phase", "").strip().lower()
        if phase == "validate":  # from `validate --out`, and no point of the training
            continue
        if phase not in _PHASES:  # such as a spreadsheet's row of totals
            raise ParacapError(f"{row.place}: there is no phase {quoted(phase)}; remove the row")
        last_steps[phase] = max(step, last_steps.get(phase, step))
        for column in logged:  # A resumed run logs some steps again, and its figures are the ones that held.
            curves[column][step] = _number(cells[column], column, row)
    if not curves:
        raise ParacapError(f"{contents.name} holds no losses or scores yet; let the run go on for longer")
    in_order = {column: dict(sorted(curve.items())) for column, curve in curves.items()}
    return History(in_order, last_steps[_PHASES[0]] if len(last_steps) > 1 else None)


def _names(row: Row) -> list[str]:
    return [cell.strip().lower() for cell in row.cells]


def _is_header(row: Row) -> bool:
    return {"phase", "step"} <= set(_names(row))


def _step(cell: str, row: Row) -> int:
    step = _number(cell, "step", row)
    if not step.is_integer():
        raise ParacapError(f"{row.place}: the step {quoted(cell)} is no whole number; write it as 1200")
    return int(step)


def _number(cell: str, column: str, row: Row) -> float:
    try:
        return float(cell)
    except ValueError:
        raise ParacapError(
            f"{row.place}: {column} is {quoted(cell)}; write a plain number, such as 1234.5"
        ) from None
