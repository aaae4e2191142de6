"""Delimited text and workbooks, as rows of cells."""

import csv
import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from paracap import limits
from paracap.data.readers.formats.opening import import_parser, reporting_damage
from paracap.data.readers.formats.text_files import Contents
from paracap.errors import ParacapError
from paracap.text.display import quoted
from paracap.text.spreadsheets import unescaped

SEPARATORS = "\t,;|"
HEADER_ROWS = 50
"""How far down a header is looked for."""


class Row(NamedTuple):
    """A row that is not empty."""

    place: str
    cells: list[Any]

    @property
    def names(self) -> list[str]:
        """The cells, read as headings."""
        return ["" if cell is None else str(cell).strip() for cell in self.cells]


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def read_tables(contents: Contents, *tests: Callable[[Sequence[Row]], bool]) -> dict[str, list[Row]]:
    """The rows of each visible sheet, by its title. A text file is one sheet without a title.

    Its separator is the one under which the top rows pass the earliest of `tests`.
    Where there is none, each line is one cell.
    """
    if contents.is_workbook:
        return _workbook_sheets(contents)
    for fits in tests:
        if rows := _delimited_rows(contents.text, contents.name, fits):
            return {"": rows}
    lines = enumerate((line.strip().strip('"') for line in contents.text.split("\n")), start=1)
    return {"": [Row(f"{contents.name}, line {number}", [line]) for number, line in lines if line]}


def _delimited_rows(text: str, name: str, fits: Callable[[Sequence[Row]], bool]) -> list[Row] | None:
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_FILE_BYTES - 1))
    for separator in SEPARATORS:
        top = list(islice(_rows(text, name, delimiter=separator), HEADER_ROWS))
        if not fits(top):
            continue
        dialect = {"delimiter": separator, "skipinitialspace": _has_spaced_cells(top), "strict": True}
        try:
            return list(_rows(text, name, **dialect))
        except ParacapError as error:
            if separator != "\t" or "expected after" not in str(error.__cause__):
                raise
            # TSV has two dialects. In the one without quoting, a text may start with a quotation.
            return list(_rows(text, name, **dialect, quoting=csv.QUOTE_NONE))
    return None


def _workbook_sheets(contents: Contents) -> dict[str, list[Row]]:
    openpyxl = import_parser("openpyxl", contents.name, "a workbook")
    # openpyxl passes on whatever its zip and XML parsers raise, and warns of styles, which are not read.
    with reporting_damage(contents.name, "workbook", Exception), warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(io.BytesIO(contents.data), read_only=True, data_only=True)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        return {sheet.title: _sheet_rows(sheet, contents.name) for sheet in visible}


def _sheet_rows(sheet: Any, name: str) -> list[Row]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some programs write a wrong size, which would hide rows.
    rows: list[Row] = []
    width = 0  # A workbook does not store the empty cells at a row's end.
    for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        if not all(map(is_blank, values)):
            width = max(width, len(values))
            cells = [unescape(one).replace("\r\n", "\n") if isinstance(one, str) else one for one in values]
            place = f"{name}, sheet {quoted(sheet.title)}, row {number}"
            rows.append(Row(place, cells + [None] * (width - len(cells))))
    return rows


def _has_spaced_cells(top: Sequence[Row]) -> bool:
    """Whether spaces after separators are layout. Otherwise they are part of the text as typed."""
    cells = [row.cells[1] for row in top if len(row.cells) > 1]
    return any(cell.startswith(" " if number == 0 else ' "') for number, cell in enumerate(cells))


def _rows(text: str, name: str, **dialect: Any) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), **dialect)
    line = 1
    try:
        for cells in reader:
            if not all(map(is_blank, cells)):
                yield Row(f"{name}, line {line}", list(map(unescaped, cells)))
            line = reader.line_num + 1
    except csv.Error as error:
        raise ParacapError(
            f"{name}, line {line}: a quote is not closed where its cell ends; "
            'close it just before the separator, and write "" for a quote inside a cell'
        ) from error
