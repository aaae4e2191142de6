"""Delimited text and workbooks, as rows of cells."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from paracap.data import limits
from paracap.data.formats.plain import Contents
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
    """Cut the text at the first separator whose top rows `fits` accepts; None if there is no such separator."""
    separators = SEPARATORS
    if hint := _SEPARATOR_HINT.match(text):  # Excel's way to name the separator.
        separators, text = hint[1], "\n" + text[hint.end() :]
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_FILE_BYTES - 1))
    for separator in separators:
        if fits(list(islice(_rows(text, name, separator, strict=False), HEADER_ROWS))):
            return _all_rows(text, name, separator)
    return None


def workbook_sheets(contents: Contents) -> dict[str, list[Row]]:
    """The rows of each visible sheet, by its title."""
    try:
        import openpyxl
    except ImportError:
        raise ParacapError(
            f"{contents.name} is a workbook; run `pip install 'paracap[files]'` to read it"
        ) from None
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


def _all_rows(text: str, name: str, separator: str) -> list[Row]:
    # Spaces that pad a quoted cell would pass for a stray quote.
    padding = re.compile(rf'(?<=[^"]") +(?={re.escape(separator)}|$)', re.MULTILINE)
    try:
        return list(_rows(text, name, separator))
    except ParacapError as error:
        try:
            return list(_rows(padding.sub("", text), name, separator))
        except ParacapError:
            # Tab-separated files are often written without quoting, so a quote in them is only a quote.
            if separator == "\t" and "expected after" in str(error.__cause__):
                return list(_rows(text, name, separator, quoting=csv.QUOTE_NONE))
            raise error from None


def _rows(text: str, name: str, separator: str, strict: bool = True, **dialect: Any) -> Iterator[Row]:
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict, **dialect
    )
    line = 1
    try:
        for cells in reader:
            if not all(map(is_blank, cells)):
                yield Row(f"{name}, line {line}", cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise ParacapError(
            f'{name}, line {line}: a quote is not closed where its cell ends; close it, and write "" for one inside'
        ) from error
