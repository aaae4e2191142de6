"""Entries from CSV, TSV and workbooks."""

import ast
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from paracap.data.readers.annotations.columns import Columns, Keys
from paracap.data.readers.annotations.entries import Entry
from paracap.data.readers.formats.tables import HEADER_ROWS, Row, delimited_rows, is_blank, workbook_sheets
from paracap.data.readers.formats.text_files import Contents
from paracap.data.readers.split_names import split_named
from paracap.errors import ParacapError, located
from paracap.text.display import quoted

_LOOKS_LIKE_ID = re.compile(r"\S*(?:\d|\.[A-Za-z]{3,4}$)\S*")
_STRING = re.compile(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\"""")
_LIST_IN_CELL = re.compile(rf"\[\s*+(?:(?:{_STRING.pattern})[\s,]*+)++\]")

log = logging.getLogger(__name__)


def delimited_entries(text: str, name: str, columns: Columns) -> Iterator[Entry]:
    rows = delimited_rows(text, name, lambda top: _header_position(top, columns) is not None)
    if rows is not None:
        return _table_entries(rows, columns)
    rows = delimited_rows(text, name, _is_headerless) if columns == Columns() else None
    if rows is not None:
        return _headerless_entries(rows)
    rows = delimited_rows(text, name, lambda top: any(len(row.cells) > 1 for row in top[:3]))
    raise _no_header(rows or [], name, columns)


def workbook_entries(contents: Contents, columns: Columns) -> Iterator[Entry]:
    """Every sheet that has the columns. A sheet named after a split gives its rows that split."""
    sheets = {title: rows for title, rows in workbook_sheets(contents).items() if rows}
    tables = {title: rows for title, rows in sheets.items() if _header_position(rows, columns) is not None}
    if not tables:
        rows = next(iter(sheets.values()), [])
        if len(sheets) > 1 or columns != Columns() or not _is_headerless(rows):
            raise _no_header(rows, contents.name, columns)
        yield from _headerless_entries(rows)
        return
    for title, rows in sheets.items():
        if title not in tables:
            log.warning(
                "%s: sheet %s has no id and text columns, and is not read.", contents.name, quoted(title)
            )
            continue
        split = split_named(title) if len(tables) > 1 else None
        yield from (entry._replace(split=entry.split or split) for entry in _table_entries(rows, columns))


def _header_position(rows: Sequence[Row], columns: Columns) -> int | None:
    for position, row in enumerate(rows[:HEADER_ROWS]):
        with located(row.place):
            if columns.find(_names(row)) is not None:
                return position
    return None


def _names(row: Row) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in row.cells]


def _table_entries(rows: list[Row], columns: Columns) -> Iterator[Entry]:
    position = _header_position(rows, columns) or 0
    names = _names(rows[position])
    keys = columns.find(names)
    assert keys is not None
    if names.count(keys.image) > 1:
        raise ParacapError(f"{rows[position].place}: two columns are named {quoted(keys.image)}; rename one")
    width = max(number for number, name in enumerate(names, start=1) if name)
    for row in rows[position + 1 :]:
        if _names(row) == names:  # Joined files repeat their header.
            continue
        _check_width(row, width)
        yield _entry(row, names, keys)


def _entry(row: Row, names: list[str], keys: Keys) -> Entry:
    cells = list(zip(names, row.cells, strict=False))
    by_name = dict(cells)
    if not any(key in by_name for key in keys.texts) and isinstance(row.cells[0], str):
        raise ParacapError(
            f"{row.place}: the row {quoted(row.cells)} ends before its text; complete or remove it"
        )
    texts = [_cell_text(cell) for name, cell in cells if name in keys.texts and not is_blank(cell)]
    text = texts[0] if len(texts) == 1 else texts
    return Entry(row.place, by_name.get(keys.image), text, by_name.get(keys.split), by_name.get(keys.file))


def _cell_text(cell: Any) -> Any:
    """pandas writes several captions into one cell, as Python or NumPy would print their list."""
    if isinstance(cell, str) and _LIST_IN_CELL.fullmatch(cell):
        with suppress(SyntaxError, ValueError):
            return [ast.literal_eval(string) for string in _STRING.findall(cell)]
    return cell


def _check_width(row: Row, width: int) -> None:
    if extra := [cell for cell in row.cells[width:] if not is_blank(cell)]:
        raise ParacapError(
            f"{row.place}: {quoted(extra[0])} lies beyond the last column; "
            "put quotes around a text that holds the separator, or give the column a name"
        )


def _is_headerless(rows: Sequence[Row]) -> bool:
    """Two columns with no header, an id and a text, as in Flickr's caption files."""
    if not rows or sum(not is_blank(cell) for cell in rows[0].cells) != 2:
        return False
    image, text = _names(rows[0])[:2]
    return bool(_LOOKS_LIKE_ID.fullmatch(image)) and " " in text


def _headerless_entries(rows: list[Row]) -> Iterator[Entry]:
    for row in rows:
        _check_width(row, 2)
        yield _entry(row, ["id", "text"], Keys("id", ["text"]))


def _no_header(rows: list[Row], name: str, columns: Columns) -> ParacapError:
    if not rows:
        return ParacapError(f"{name} is neither JSON nor a table; it needs an image id beside each text")
    likeliest = max(
        rows[:HEADER_ROWS], key=lambda row: (columns.id_key(_names(row)) is not None, len(row.cells) > 1)
    )
    return ParacapError(f"{likeliest.place}: {columns.missing_column_message(_names(likeliest))}")
