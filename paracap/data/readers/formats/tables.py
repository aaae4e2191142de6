"""Delimited text and workbooks, as rows of cells."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from paracap import limits
from paracap.data.readers.formats.text_files import Contents
from paracap.errors import ParacapError
from paracap.text.display import quoted

SEPARATORS = "\t,;|"
HEADER_ROWS = 50
"""How far down a header is looked for."""

_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)


class Row(NamedTuple):
    """A row that is not empty."""

    place: str
    cells: list[Any]


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def delimited_rows(text: str, name: str, fits: Callable[[Sequence[Row]], bool]) -> list[Row] | None:
    """Cut the text at the first separator whose top rows `fits` accepts; None if there is none."""
    separators = SEPARATORS
    if hint := _SEPARATOR_HINT.match(text):  # Excel's way to name the separator.
        separators, text = hint[1], "\n" + text[hint.end() :]
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_FILE_BYTES - 1))
    for separator in separators:
        top = list(islice(_rows(text, name, separator, strict=False), HEADER_ROWS))
        if fits(top):
            return _all_rows(text, name, separator, skipinitialspace=_has_spaced_cells(top))
    return None


def workbook_sheets(contents: Contents) -> dict[str, list[Row]]:
    """The rows of each visible sheet, by its title."""
    try:
        import openpyxl
    except ImportError:
        raise ParacapError(f"{contents.name} is a workbook; run `pip install openpyxl` to read it") from None
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions, which are not read.
            book = openpyxl.load_workbook(io.BytesIO(contents.data), read_only=True, data_only=True)
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return {sheet.title: _sheet_rows(sheet, contents.name) for sheet in visible}
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise ParacapError(f"{contents.name} is a damaged workbook ({error}); save it again") from error


def _sheet_rows(sheet: Any, name: str) -> list[Row]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some programs write a wrong size, which would hide rows.
    return [
        Row(
            f"{name}, sheet {quoted(sheet.title)}, row {number}",
            [unescape(cell).replace("\r\n", "\n") if isinstance(cell, str) else cell for cell in cells],
        )
        for number, cells in enumerate(sheet.iter_rows(values_only=True), start=1)
        if not all(map(is_blank, cells))
    ]


def _has_spaced_cells(top: Sequence[Row]) -> bool:
    """Whether spaces after separators are layout. Otherwise they are part of the text as typed."""
    later_cells = [row.cells[1:] for row in top if len(row.cells) > 1]
    return any(cells[0].startswith(" ") for cells in later_cells[:1]) or any(
        re.match(' +"', cell) for cells in later_cells for cell in cells[:1]
    )


def _all_rows(text: str, name: str, separator: str, **dialect: Any) -> list[Row]:
    try:
        return list(_rows(text, name, separator, **dialect))
    except ParacapError as error:
        # Spaces that pad a quoted cell look like a stray quote.
        unpadded = re.sub(rf'(?m)(?<=[^"]") +(?={re.escape(separator)}|$)', "", text)
        with suppress(ParacapError):
            return list(_rows(unpadded, name, separator, **dialect))
        # Tab-separated files are often written without quoting, so a quote in them is only a quote.
        if separator == "\t" and "expected after" in str(error.__cause__):
            return list(_rows(text, name, separator, quoting=csv.QUOTE_NONE, **dialect))
        raise


def _rows(text: str, name: str, separator: str, strict: bool = True, **dialect: Any) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=strict, **dialect)
    line = 1
    try:
        for cells in reader:
            if not all(map(is_blank, cells)):
                yield Row(f"{name}, line {line}", cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise ParacapError(
            f"{name}, line {line}: a quote is not closed where its cell ends; "
            'close it, and write "" for a quote inside a cell'
        ) from error
