"""Reading filled rating sheets, as people save them."""

import logging
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from paracap.data.readers.annotations.columns import plain_name
from paracap.data.readers.formats.tables import HEADER_ROWS, Row, is_blank, read_tables
from paracap.data.readers.formats.text_files import read_contents
from paracap.errors import ParacapError, located
from paracap.evaluation.rating.key import ANSWER, HUMAN, ITEM, PARAGRAPH, Key
from paracap.text.display import quoted

MACHINE, BLANK = "machine", "blank"
_ANSWERS = {
    **dict.fromkeys(("h", "human", "humanbeing", "person"), HUMAN),
    **dict.fromkeys(("m", "machine", "s", "system", "computer", "model", "generated", "ai"), MACHINE),
}
_NO_ANSWER = ("-", "–", "—", "?", "n/a", "na")

log = logging.getLogger(__name__)


class FilledSheet(NamedTuple):
    name: str
    answers: dict[str, str]  # by the item's code: HUMAN, MACHINE or BLANK


def read_sheets(path: Path, key: Key, encoding: str | None = None) -> list[FilledSheet]:
    """The file's sheet, or those of a workbook."""
    contents = read_contents(path, encoding)
    tables = read_tables(contents, _has_header)
    if not any(map(_has_header, tables.values())):
        raise ParacapError(
            f"{contents.name} has no columns {ITEM!r} and {ANSWER!r}; "
            "name a filled sheet, and keep its header"
        )
    sheets = []
    for title, rows in tables.items():
        name = f"{contents.name}, sheet {quoted(title)}" if title else contents.name
        if _has_header(rows):
            sheets.append(FilledSheet(name, _answers(rows, key)))
        elif rows:
            log.warning("%s has no columns %r and %r, and is not read.", name, ITEM, ANSWER)
    return sheets


def _has_header(rows: Sequence[Row]) -> bool:
    return any(map(_is_header, rows[:HEADER_ROWS]))


def _is_header(row: Row) -> bool:
    return {plain_name(ITEM), plain_name(ANSWER)} <= set(map(_plain, row.cells))


def _plain(cell: Any) -> str:
    return "" if cell is None else plain_name(unicodedata.normalize("NFKC", str(cell)))


def _records(rows: Sequence[Row]) -> Iterator[tuple[Row, Any, Any, Any]]:
    """The rows below the header, each with its item, paragraph and answer. Joined files repeat the header."""
    names: list[str] = []
    for row in rows:
        if _is_header(row):
            names = list(map(_plain, row.cells))
            if names.count(plain_name(ANSWER)) > 1:
                raise ParacapError(f"{row.place}: two columns are named {ANSWER!r}; keep one in each file")
        elif names:
            cells = dict(zip(names, row.cells, strict=False))
            yield row, cells.get(ITEM), cells.get(PARAGRAPH), cells.get(plain_name(ANSWER))


def _answers(rows: Sequence[Row], key: Key) -> dict[str, str]:
    paragraphs = {item.paragraph for item in key.items.values()}
    answers: dict[str, str] = {}
    for row, item, paragraph, answer in _records(rows):
        code = _plain(item)
        with located(row.place):
            if code not in key.items:
                if is_blank(answer) and is_blank(paragraph) and not any(map(_is_answer, row.cells)):
                    continue  # a note
                raise ParacapError(
                    f"the key has no item {quoted(item or '')}; "
                    "use the key.json that was exported with this sheet, or correct the item"
                )
            if code in answers:
                raise ParacapError(f"the item {quoted(code)} is there twice; remove one of its rows")
            if paragraph in paragraphs and paragraph != key.items[code].paragraph:
                raise ParacapError(
                    f"the item {quoted(code)} stands beside another item's paragraph; "
                    "some columns were sorted without the others, so undo that"
                )
            answers[code] = _answer(answer, row)
    return answers


def _is_answer(cell: Any) -> bool:
    return _plain(cell) in _ANSWERS


def _answer(cell: Any, row: Row) -> str:
    if _is_answer(cell):
        return _ANSWERS[_plain(cell)]
    if not (is_blank(cell) or str(cell).strip().casefold() in _NO_ANSWER):
        raise ParacapError(f"{quoted(cell)} is no answer; write human or machine (h or m), or nothing")
    if strays := list(filter(_is_answer, row.cells[2:])):
        raise ParacapError(f"the answer {quoted(strays[0])} is not under {ANSWER!r}; move it there")
    return BLANK
