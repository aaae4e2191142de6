"""Paragraphs as JSON, JSON Lines or CSV, by the file's ending."""

import codecs
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from paracap.data.readers.formats.json_files import read_json
from paracap.data.readers.formats.tables import read_tables
from paracap.data.readers.formats.text_files import read_contents
from paracap.data.readers.ids import public_id
from paracap.errors import ParacapError
from paracap.outputs import PREDICTIONS
from paracap.text.display import quoted
from paracap.text.spreadsheets import as_csv

Record = dict[str, Any]


def write_predictions(paragraphs: Mapping[str, str], path: str | Path) -> None:
    """Paragraphs by image id, as COCO results."""
    records = [{"image_id": image, "caption": text} for image, text in paragraphs.items()]
    with PREDICTIONS.writing(path) as file:
        file.write(encoded(records, Path(path)))


def encoded(records: Sequence[Record], path: Path) -> bytes:
    if path.suffix.lower() == ".csv":
        keys = dict.fromkeys(key for record in records for key in record) or (
            "image_id",
            "caption",
            "file_name",
        )
        table = as_csv({key: [_cell(record.get(key)) for record in records] for key in keys})
        return table if table.isascii() else codecs.BOM_UTF8 + table  # or Excel takes it for a code page
    ids = [public_id(str(record["image_id"])) for record in records]
    is_lines = path.suffix.lower() == ".jsonl"
    if is_lines and any(isinstance(one, str) for one in ids):  # Arrow gives a column one type.
        ids = list(map(str, ids))
    lines = [json.dumps(record | {"image_id": one}) for record, one in zip(records, ids, strict=True)]
    return (
        "".join(f"{line}\n" for line in lines) if is_lines else "[\n" + ",\n".join(lines) + "\n]\n"
    ).encode()


def _cell(value: Any) -> Any:
    return " ".join(map(str, value)) if isinstance(value, list) else value


def read_records(path: Path) -> dict[str, Record]:
    """Those of a folder's output, by `file_name`, with any columns that a person has added."""
    contents = read_contents(path)
    if path.suffix.lower() == ".csv":
        rows, *_ = read_tables(
            contents, lambda top: any("file_name" in row.names for row in top[:1])
        ).values()
        if rows and not {"file_name", "caption"} <= {*rows[0].names}:
            raise ParacapError(f"{rows[0].place} must be the header, with file_name and caption; restore it")
        if wide := [row for row in rows if any(row.cells[len(rows[0].cells) :])]:
            raise ParacapError(f"{wide[0].place} has more cells than the header; put quotes around its text")
        records = [dict(zip(rows[0].names, row.cells, strict=False)) for row in rows[1:]]
    else:
        records = read_json(contents)
    found: dict[str, Record] = {}
    for record in records if isinstance(records, list) else [records]:
        if not (
            isinstance(record, dict)
            and all(isinstance(record.get(key), str) for key in ("file_name", "caption"))
        ):
            raise ParacapError(f"{contents.name}: {quoted(record)} lacks a file_name or a caption; mend it")
        if found.setdefault(record["file_name"], record) != record:
            raise ParacapError(f"{contents.name} has two rows for {quoted(record['file_name'])}; keep one")
    return found
