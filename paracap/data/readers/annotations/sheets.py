"""Entries from CSV, TSV and workbooks."""

import logging
import re
from collections.abc import Iterator, Sequence

from paracap.data.readers.annotations.columns import Columns, Keys
from paracap.data.readers.annotations.entries import Entry, list_in_cell
from paracap.data.readers.formats.tables import HEADER_ROWS, Row, is_blank, read_tables
from paracap.data.readers.formats.text_files import Contents
from paracap.data.readers.ids import PHOTO_ENDINGS
from paracap.data.readers.split_names import split_named
from paracap.errors import ParacapError, located
from paracap.text.display import quoted

_LOOKS_LIKE_ID = re.compile(r"\S*(?:\d|\.[A-Za-z]{3,4}$)\S*")
_CAPTION_LINE = re.compile(r"\S+ +[^\s,;|]")
_SENTENCE = re.compile(r"(?:\S+ ){3}| \w+\.$|。")
_NUMBERED_CAPTION = re.compile(r"([^#]+)(?:#[A-Za-z]+)?#([0-9]+)")
_ROW_START = re.compile(
    rf"\S+(?:{'|'.join(map(re.escape, PHOTO_ENDINGS))}|#\d+)\b|[\w-]*\d[\w-]*(?:\t|[,;|]\s*\D)", re.IGNORECASE
)

log = logging.getLogger(__name__)


def table_entries(contents: Contents, columns: Columns) -> Iterator[Entry]:
    """From every sheet that has the columns. A sheet named after a split gives its rows that split."""
    is_unnamed = not (columns.id or columns.text or columns.split or columns.role == "objects")
    if is_unnamed and not contents.is_workbook and (lines := _caption_lines(contents)):
        yield from _entries(_with_header(lines), columns, None)
        return
    sheets = read_tables(
        contents,
        lambda top: bool(_from_header(top, columns)),
        _is_headerless,
        lambda top: any(len(row.cells) > 1 for row in top[:3]),  # So that the error can name the columns.
    )
    tables = {title: _from_header(rows, columns) for title, rows in sheets.items() if rows}
    headed = sum(map(bool, tables.values()))
    if tables and not headed:
        first = next(filter(None, sheets.values()), [])
        if len(tables) > 1 or not is_unnamed or not _is_headerless(first):
            raise _no_header(first, contents.name, columns)
        tables = {"": _with_header(first)}
    for title, rows in tables.items():
        if rows:
            yield from _entries(rows, columns, split_named(title) if headed > 1 else None)
        elif split_named(title) or _is_headerless(sheets[title]):
            raise _no_header(sheets[title], contents.name, columns)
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
    if not any(key in by_name for key in keys.texts):
        raise ParacapError(
            f"{row.place}: the row {quoted(row.cells)} ends before its text; complete or remove it"
        )
    texts = [cell for name, cell in cells if name in keys.texts and not is_blank(cell)]
    text = texts[0] if len(texts) == 1 else texts
    by_name |= {key: list_in_cell(by_name[key]) for key in (keys.image, keys.views) if key in by_name}
    entry = Entry.of(by_name, keys, text, row.place)
    return entry if entry.split else entry._replace(split=sheet_split)


def _is_headerless(rows: Sequence[Row]) -> bool:
    """Two columns with no header, an id and a text, as in Flickr's caption files."""
    if not rows or sum(not is_blank(cell) for cell in rows[0].cells) != 2:
        return False
    image, text = rows[0].names[:2]
    return bool(_LOOKS_LIKE_ID.fullmatch(image)) and " " in text


def _caption_lines(contents: Contents) -> list[Row] | None:
    """Every line as an id, a space and a text, if the file is of that form."""
    if not _CAPTION_LINE.match(contents.text.lstrip()):
        return None
    rows = []
    for number, line in enumerate(contents.text.split("\n"), start=1):
        if line := line.strip():
            image, *text = line.split(maxsplit=1)
            if not _LOOKS_LIKE_ID.fullmatch(image) or re.search(r'[,;|"]', image) or "\t" in "".join(text):
                return None
            rows.append(Row(f"{contents.name}, line {number}", [image, "".join(text)]))
    return rows


def _with_header(rows: Sequence[Row]) -> list[Row]:
    """For a caption file, whose ids may all number their captions: `17#0`, `17#1`."""
    found = [_NUMBERED_CAPTION.fullmatch(row.names[0]) for row in rows]
    numbered = [one for one in found if one]
    if len(numbered) == len(rows) and any(one[2] == "0" for one in numbered):
        rows = [Row(row.place, [one[1], *row.cells[1:]]) for row, one in zip(rows, numbered, strict=True)]
    return [Row(rows[0].place, ["id", "text"]), *rows]


def holds_table(contents: Contents) -> bool:
    """Whether a text file is about many images, rather than one image's paragraph."""
    lines = [line.strip() for line in contents.text.lstrip().split("\n", HEADER_ROWS)[:HEADER_ROWS]]
    return sum(bool(_ROW_START.match(line)) for line in lines) > max(1, sum(map(bool, lines)) / 2)


def _no_header(rows: Sequence[Row], name: str, columns: Columns) -> ParacapError:
    if all(len(row.cells) == 1 for row in rows):
        return ParacapError(f"{name} is neither JSON nor a table; it needs an image id beside each text")
    first = next(row for row in rows if len(row.cells) > 1)
    has_names = any(columns.id_key(row.names) or columns.text_keys(row.names) for row in rows[:3])
    if not has_names and any(_SENTENCE.search(name) for name in first.names):
        return ParacapError(
            f"{first.place}: the header row is missing; add a first row that names the columns, "
            "such as image_id,prediction,reference"
        )
    likeliest = max(
        rows[:HEADER_ROWS], key=lambda row: (columns.id_key(row.names) is not None, len(row.cells) > 1)
    )
    return ParacapError(f"{likeliest.place}: {columns.missing_column_message(likeliest.names)}")
