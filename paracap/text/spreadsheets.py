"""CSV in which a spreadsheet runs no text as a formula."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

# Spreadsheets in East Asian locales take the full-width signs too.
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")


def as_csv(columns: Mapping[str, Sequence[Any]]) -> bytes:
    """Text that starts like a formula gets an apostrophe in front."""
    text, rows = io.StringIO(), zip(*columns.values(), strict=True)
    csv.writer(text).writerows([map(_escaped, row) for row in (columns, *rows)])
    return text.getvalue().encode(errors="replace")


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _escaped(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
