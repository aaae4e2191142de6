"""Parquet, as Hugging Face data sets come."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from paracap import limits
from paracap.data.readers.formats.git_lfs import refuse_pointer_at
from paracap.data.readers.formats.opening import import_parser, reporting_damage
from paracap.data.readers.formats.text_files import check_size
from paracap.errors import ParacapError
from paracap.text.display import printable

_MAGIC = re.compile(rb"PAR1[\x00-\x1f]")  # A table may be headed "PAR1,text".
_BATCH_ROWS = 1024


def is_parquet(path: Path) -> bool:
    return bool(_MAGIC.match(refuse_pointer_at(path)))


def read_parquet(path: Path) -> list[dict[str, Any]]:
    """A record for each row. An embedded photo stands as its file's name, and its bytes are never read."""
    name = printable(path)
    errors = (import_parser("pyarrow", name, "Parquet").ArrowException, OverflowError)
    from pyarrow.parquet import ParquetFile

    records: list[dict[str, Any]] = []
    size = 0
    with path.open("rb") as stream, reporting_damage(name, "Parquet file", *errors):
        file = ParquetFile(stream)
        if file.metadata.num_rows > limits.ROWS:
            raise ParacapError(f"{name} is over the limit of {limits.ROWS:,} rows; split it up")
        leaves = [column.path for column in file.schema if not _is_bulk(column, file)]
        for batch in file.iter_batches(_BATCH_ROWS, columns=leaves):
            check_size(name, size := size + batch.nbytes)
            records += ({key: _plain(cell) for key, cell in row.items()} for row in batch.to_pylist())
    # Photos that were embedded without their names must not pass for the id.
    photos = [leaf.removesuffix(".path") for leaf in leaves if leaf.endswith(".path")]
    unnamed = [key for key in photos if all(record.get(key) is None for record in records)]
    return [{key: value for key, value in record.items() if key not in unnamed} for record in records]


def _is_bulk(column: Any, file: Any) -> bool:
    """Binary data, or lists of numbers such as embeddings. Some programs do not mark their text as text."""
    if column.physical_type != "BYTE_ARRAY":
        return column.max_repetition_level > 0
    if column.logical_type.type != "NONE" or column.path.endswith(".bytes"):
        return column.logical_type.type == "NONE"
    first_rows = [batch.to_pylist() for batch in islice(file.iter_batches(16, columns=[column.path]), 1)]
    return _is_binary(first_rows)


def _is_binary(value: Any) -> bool:
    if isinstance(value, bytes):
        return b"\0" in value or value.startswith((b"\xff", b"\x89"))  # as JPEG and PNG do
    return isinstance(value, list | dict) and any(
        map(_is_binary, value.values() if isinstance(value, dict) else value)
    )


def _plain(value: Any) -> Any:
    """Bytes that are not UTF-8 stay bytes, and are refused where a text should be."""
    if isinstance(value, bytes):
        with suppress(UnicodeDecodeError):
            return value.decode()
    if isinstance(value, dict):
        return (
            _plain(value["path"])
            if value.keys() == {"path"}
            else {key: _plain(one) for key, one in value.items()}
        )
    return list(map(_plain, value)) if isinstance(value, list) else value
