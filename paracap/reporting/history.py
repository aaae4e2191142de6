"""Reading a run's `metrics.csv`."""

import csv
import io
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from paracap.data.readers.formats.text_files import read_contents
from paracap.errors import ParacapError, located
from paracap.text.display import printable, quoted

FILE = "metrics.csv"
_PHASES = ("cross_entropy", "self_critical")
_FIX = "use the file as `fit` wrote it, not one that a spreadsheet has saved"


class History(NamedTuple):
    curves: dict[str, dict[int, float]]  # for each column, its value by step, in the order of the steps
    switch: int | None  # the first phase's last step, if the second followed


def read_history(run: Path, columns: Sequence[str]) -> History:
    """Those of `columns` that a run folder, or the file itself, has values for."""
    path = run / FILE if run.is_dir() else run
    if not path.is_file():
        raise ParacapError(f"{printable(path)} does not exist; name the folder of a run that has logged")
    contents = read_contents(path)
    rows = csv.DictReader(io.StringIO(contents.text), restval="")
    if not {"phase", "step"} <= set(rows.fieldnames or ()):
        raise ParacapError(f"{contents.name} does not start with the columns phase and step; {_FIX}")

    curves: defaultdict[str, dict[int, float]] = defaultdict(dict)
    last_steps: dict[str, int] = {}
    for row in rows:
        with located(f"{contents.name}, line {rows.line_num}"):
            if None in row:
                raise ParacapError(f"there are more cells than in the header; {_FIX}")
            phase, logged = row["phase"], [column for column in columns if row.get(column)]
            if not logged or phase == "validate":  # `validate --out` logs no point of the training.
                continue
            if phase not in _PHASES:
                raise ParacapError(f"there is no phase {quoted(phase)}; {_FIX}")
            step = _number(row, "step", int)
            last_steps[phase] = max(step, last_steps.get(phase, step))
            for column in logged:  # A resumed run logs some steps again, and its values replace the old.
                curves[column][step] = _number(row, column, float)
    if not curves:
        raise ParacapError(f"{contents.name} holds no losses or scores yet; let the run go on for longer")
    in_order = {column: dict(sorted(curve.items())) for column, curve in curves.items()}
    return History(in_order, last_steps[_PHASES[0]] if len(last_steps) > 1 else None)


def _number(row: dict[str, str], column: str, kind: type) -> Any:
    try:
        return kind(row[column])
    except ValueError:
        raise ParacapError(f"{column} is {quoted(row[column])}; {_FIX}") from None
