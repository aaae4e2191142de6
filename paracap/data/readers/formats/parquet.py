"""Parquet, as Hugging Face data sets come."""

import re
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
        leaves = [column.path for column in file.schema if not _is_bulk(column)]
        for batch in file.iter_batches(_BATCH_ROWS, columns=leaves):
            check_size(name, size := size + batch.nbytes)
            records += ({key: _photo_names(cell) for key, cell in row.items()} for row in batch.to_pylist())
    # Photos that were embedded without their names must not pass for the id.
    photos = [leaf.removesuffix(".path") for leaf in leaves if leaf.endswith(".path")]
    unnamed = [key for key in photos if all(record.get(key) is None for record in records)]
    return [{key: value for key, value in record.items() if key not in unnamed} for record in records]


def _is_bulk(column: Any) -> bool:
    """Bytes, or lists of numbers such as embeddings."""
    if column.physical_type == "BYTE_ARRAY":
        return column.logical_type.type == "NONE"
    return column.max_repetition_level > 0


def _photo_names(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_photo_names, value))
    return value["path"] if isinstance(value, dict) and value.keys() == {"path"} else value
