"""A list of ids or words in a text file or workbook."""

from collections.abc import Callable, Sequence
from typing import Any

from paracap.data.readers.formats.tables import Row, delimited_rows, is_blank, workbook_sheets
from paracap.data.readers.formats.text_files import Contents


def list_rows(contents: Contents, text: str | None, is_heading: Callable[[Any], bool]) -> list[Row]:
    """The rows of a file that may be a bare list or a table. `text` is None for a workbook."""
    if text is None:
        return [row for rows in workbook_sheets(contents).values() for row in rows]

    def has_header(top: Sequence[Row]) -> bool:
        return any(len(row.cells) > 1 and any(map(is_heading, row.cells)) for row in top[:10])

    def has_columns(top: Sequence[Row]) -> bool:
        return all(len(row.cells) > 1 for row in top)

    rows = delimited_rows(text, contents.name, has_header) or delimited_rows(text, contents.name, has_columns)
    if rows is None:
        lines = enumerate(text.split("\n"), start=1)
        rows = [Row(f"{contents.name}, line {number}", [_unquoted(line.strip())]) for number, line in lines]
    return [row for row in rows if not all(map(is_blank, row.cells))]


def _unquoted(cell: str) -> str:
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell
