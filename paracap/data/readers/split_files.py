"""Files that say which images are for training, validation and test."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from paracap.data.readers.annotations.columns import Columns
from paracap.data.readers.formats.json_files import read_json
from paracap.data.readers.formats.parquet import is_parquet, read_parquet
from paracap.data.readers.formats.paths import Paths, all_existing, is_system_file
from paracap.data.readers.formats.tables import HEADER_ROWS, Row, is_blank, read_tables
from paracap.data.readers.formats.text_files import read_contents
from paracap.data.readers.split_names import split_in_file_name, split_named
from paracap.errors import ParacapError, located
from paracap.text.display import listed, printable, quoted

_LIST_ENDINGS = (".json", ".jsonl", ".txt", ".csv", ".tsv", ".xlsx", ".lst", ".list", ".ids", "")
_COLUMNS = Columns()

log = logging.getLogger(__name__)


class Assignment(NamedTuple):
    """One image put in one split, both as the file spells them."""

    place: str
    image: Any
    split: Any


def read_split_files(paths: Paths, encoding: str | None = None) -> list[Assignment]:
    """A folder with a list of ids for each split, such lists, or one file that gives all splits."""
    files = [file for path in all_existing(paths) for file in (_lists_in(path) if path.is_dir() else [path])]
    return [assignment for file in files for assignment in _read_file(file, encoding)]


def _lists_in(folder: Path) -> list[Path]:
    files = [
        file
        for file in sorted(folder.iterdir())
        if file.is_file() and not is_system_file(file.name) and file.suffix.lower() in _LIST_ENDINGS
    ]
    named = [file for file in files if split_in_file_name(file)]
    # The folder may also hold features or captions that are named after their splits.
    lists = (
        [file for file in named if "split" in file.name.lower()]
        or [file for file in named if file.suffix.lower() != ".tsv"]
        or named
        or [file for file in files if "split" in file.name.lower()]
    )
    if not lists:
        raise ParacapError(f"{folder} has no split files; name them like train_split.json or val.txt")
    return lists


def _read_file(file: Path, encoding: str | None) -> Iterator[Assignment]:
    if is_parquet(file):
        found = _from_json(read_parquet(file), printable(file))
    elif (contents := read_contents(file, encoding)).is_json:
        found = _from_json(read_json(contents), contents.name)
    else:
        sheets = read_tables(contents, _has_header, lambda top: all(len(row.cells) > 1 for row in top))
        found = _from_rows([row for rows in sheets.values() for row in rows])
    assignments = list(found)
    if not assignments:
        log.warning("%s names no images.", printable(file))
    default = split_in_file_name(file)
    for assignment in assignments:
        split = default if is_blank(assignment.split) else assignment.split
        if split is None:
            raise ParacapError(
                f"{assignment.place}: no split is given for {quoted(assignment.image)}; "
                "put train, val or test in the file's name, or in a column named split"
            )
        yield assignment._replace(split=split)


def _from_json(document: Any, name: str, split: str | None = None) -> Iterator[Assignment]:
    if isinstance(document, list):
        for number, item in enumerate(document, start=1):
            yield _from_item(item, f"{name}, entry {number}", split)
    elif not isinstance(document, Mapping):
        raise ParacapError(f"{name} holds {quoted(document)}; it should be a list of image ids")
    elif lists := [(key, value) for key, value in document.items() if isinstance(value, list)]:
        by_split = any(split_in_file_name(Path(key)) for key, _ in lists)
        images = [(key, value) for key, value in lists if key == "images"]  # COCO's and Karpathy's files.
        for key, value in lists if by_split else images or lists:
            # Beside keys that name splits, one that does not is passed on, to be counted by name.
            named = split_in_file_name(Path(key)) or (key if by_split else None)
            yield from _from_json(value, f"{name}, {quoted(key)}", named)
    else:
        yield from (Assignment(f"{name}, key {quoted(key)}", key, value) for key, value in document.items())


def _from_item(item: Any, place: str, split: str | None) -> Assignment:
    if not isinstance(item, Mapping):
        return Assignment(place, item, split)
    # Karpathy's "imgid" only counts the rows.
    names = [name for name in item if name != "imgid" or "filename" not in item]
    id_key = (
        "id" if "id" in item and "image_id" not in item and "cocoid" not in item else _COLUMNS.id_key(names)
    )
    if id_key is None:
        raise ParacapError(f"{place}: there is no image_id among {listed(names)}; add one")
    with located(place):
        return Assignment(place, item[id_key], _COLUMNS.split_keys(names).split_in(item) or split)


def _has_header(top: Sequence[Row]) -> bool:
    return any(len(row.cells) > 1 and _COLUMNS.id_key(row.cells) is not None for row in top[:10])


def _from_rows(rows: list[Row]) -> Iterator[Assignment]:
    for position, header in enumerate(rows[:HEADER_ROWS]):
        id_key, keys = _COLUMNS.id_key(header.cells), _COLUMNS.split_keys(header.cells)
        if id_key is not None:
            for row in rows[position + 1 :]:
                if row.cells != header.cells:
                    named = dict(zip(header.cells, row.cells, strict=False))
                    with located(row.place):
                        split = keys.split_in(named)
                    yield Assignment(row.place, named.get(id_key, ""), split)
            return
    for row in rows:
        cells = [cell for cell in row.cells if not is_blank(cell)]
        if len(cells) == 2 and split_named(cells[1]):
            yield Assignment(row.place, *cells)
        elif len(cells) == 1 or len(rows) == 1:
            yield from (Assignment(row.place, cell, None) for cell in cells)
        else:
            raise ParacapError(
                f"{row.place}: it is unclear which of {listed(cells)} is the id; head it image_id"
            )
