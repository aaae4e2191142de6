"""Entries from CSV, TSV and workbooks."""

import ast
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from paracap.data.readers.annotations.columns import Columns, Keys
from paracap.data.readers.annotations.entries import Entry
from paracap.data.readers.formats.tables import HEADER_ROWS, Row, is_blank, read_tables
from paracap.data.readers.formats.text_files import Contents
from paracap.data.readers.split_names import split_named
from paracap.errors import ParacapError, located
from paracap.text.display import quoted

_LOOKS_LIKE_ID = re.compile(r"\S*(?:\d|\.[A-Za-z]{3,4}$)\S*")
_STRING = re.compile(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\"""")
_LIST_IN_CELL = re.compile(rf"\[\s*+(?:(?:{_STRING.pattern})[\s,]*+)++\]")

log = logging.getLogger(__name__)


def table_entries(contents: Contents, columns: Columns) -> Iterator[Entry]:
    """From every sheet that has the columns. A sheet named after a split gives its rows that split."""
    sheets = read_tables(
        contents,
        lambda top: bool(_from_header(top, columns)),
        _is_headerless,
        lambda top: any(len(row.cells) > 1 for row in top[:3]),  # So that the error can name the columns.
    )
    tables = {title: _from_header(rows, columns) for title, rows in sheets.items() if rows}
    headed = sum(map(bool, tables.values()))
    if not headed:
        first = next(filter(None, sheets.values()), [])
        if len(tables) > 1 or columns != Columns() or not _is_headerless(first):
            raise _no_header(first, contents.name, columns)
        tables = {"": [Row(contents.name, ["id", "text"]), *first]}
    for title, rows in tables.items():
        if rows:
            yield from _entries(rows, columns, split_named(title) if headed > 1 else None)
        else:
            log.warning(
                "%s: sheet %s has no id and text columns, and is not read.", contents.name, quoted(title)
            )


def _from_header(rows: Sequence[Row], columns: Columns) -> Sequence[Row]:
    """The header and the rows below it; nothing if there is no header."""
    for position, row in enumerate(rows[:HEADER_ROWS]):
        with located(row.place):
            if columns.find(row.names) is not None:
                return rows[position:]
    return []


def _entries(rows: Sequence[Row], columns: Columns, split: str | None) -> Iterator[Entry]:
    names = rows[0].names
    keys = columns.find(names)
    assert keys is not None
    if names.count(keys.image) > 1:
        raise ParacapError(f"{rows[0].place}: two columns are named {quoted(keys.image)}; rename one")
    width = max(number for number, name in enumerate(names, start=1) if name)
    for row in rows:
        if extra := [cell for cell in row.cells[width:] if not is_blank(cell)]:
            raise ParacapError(
                f"{row.place}: {quoted(extra[0])} lies beyond the last column; "
                "put quotes around a text that holds the separator, or give the column a name"
            )
        if row.names != names:  # Joined files repeat their header.
            yield _entry(row, names, keys, split)


def _entry(row: Row, names: list[str], keys: Keys, sheet_split: str | None) -> Entry:
    cells = list(zip(names, row.cells, strict=False))
    by_name = dict(cells)
    if not any(key in by_name for key in keys.texts) and isinstance(row.cells[0], str):
        raise ParacapError(
            f"{row.place}: the row {quoted(row.cells)} ends before its text; complete or remove it"
        )
    texts = [_cell_text(cell) for name, cell in cells if name in keys.texts and not is_blank(cell)]
    text = texts[0] if len(texts) == 1 else texts
    split = by_name.get(keys.split) or sheet_split
    return Entry(row.place, by_name.get(keys.image), text, split, by_name.get(keys.file))


def _cell_text(cell: Any) -> Any:
    """pandas writes several captions into one cell, as Python or NumPy would print their list."""
    if isinstance(cell, str) and _LIST_IN_CELL.fullmatch(cell):
        with suppress(SyntaxError, ValueError):
            return [ast.literal_eval(string) for string in _STRING.findall(cell)]
    return cell


def _is_headerless(rows: Sequence[Row]) -> bool:
    """Two columns with no header, an id and a text, as in Flickr's caption files."""
    if not rows or sum(not is_blank(cell) for cell in rows[0].cells) != 2:
        return False
    image, text = rows[0].names[:2]
    return bool(_LOOKS_LIKE_ID.fullmatch(image)) and " " in text


def _no_header(rows: Sequence[Row], name: str, columns: Columns) -> ParacapError:
    if all(len(row.cells) == 1 for row in rows):
        return ParacapError(f"{name} is neither JSON nor a table; it needs an image id beside each text")
    likeliest = max(
        rows[:HEADER_ROWS], key=lambda row: (columns.id_key(row.names) is not None, len(row.cells) > 1)
    )
    return ParacapError(f"{likeliest.place}: {columns.missing_column_message(likeliest.names)}")
