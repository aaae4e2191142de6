"""Finding the files of tables: those that are shipped, and the user's."""

import os
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from paracap.data.readers.formats.paths import PathLike
from paracap.errors import ParacapError
from paracap.text.display import quoted
from paracap.training import recipes

FOLDER = recipes.FOLDER / "tables"
EVERY_TABLE = "all"
PAPERS = (*(f"bypass-table{number}" for number in range(1, 5)), "cae-lstm-table1", "cae-lstm-fig5")


def shipped_tables() -> dict[str, Path]:
    """The papers' come first."""
    names = (*PAPERS, *sorted(path.stem for path in FOLDER.glob("*.yaml")))
    return {name: FOLDER / f"{name}.yaml" for name in names}


def find_tables(names: Iterable[PathLike]) -> dict[str, Path]:
    """Each table's file, by the name that its results get."""
    shipped = shipped_tables()
    choices = f"Name a YAML file, or choose among {', '.join(shipped)}, or {EVERY_TABLE}."
    found: dict[str, Path] = {}
    for name in chain.from_iterable(PAPERS if one == EVERY_TABLE else [one] for one in names):
        path = shipped.get(str(name)) or (isinstance(name, str | os.PathLike) and Path(name).expanduser())
        if not (path and path.is_file()):
            raise ParacapError(f"There is no table {quoted(str(name), 200)}. {choices}")
        if not found.setdefault(path.stem, path).samefile(path):
            raise ParacapError(f"{found[path.stem]} and {path} would write the same results. Rename one.")
    if not found:
        raise ParacapError(f"No table is named. {choices}")
    return found
