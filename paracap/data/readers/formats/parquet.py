"""Parquet, as Hugging Face data sets come."""

from pathlib import Path
from typing import Any

from paracap import limits
from paracap.data.readers.formats.text_files import too_large
from paracap.errors import ParacapError
from paracap.text.display import first_line, printable

_MAGIC = b"PAR1"
_BATCH_ROWS = 1024


def is_parquet(path: Path) -> bool:
    if not path.is_file():  # A pipe can be read only once.
        return False
    with path.open("rb") as file:
        head = file.read(len(_MAGIC) + 1)
    return head.startswith(_MAGIC) and head[len(_MAGIC) :] < b" "  # A table may be headed "PAR1,text".


def read_parquet(path: Path) -> list[dict[str, Any]]:
    """A record for each row. An embedded photo stands as its file's name, and its bytes are never read."""
    name = printable(path)
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise ParacapError(f"{name} is Parquet; run `pip install pyarrow` to read it") from None
    records: list[dict[str, Any]] = []
    size = 0
    try:
        with path.open("rb") as stream, pyarrow.parquet.ParquetFile(stream) as file:
            if file.metadata.num_rows > limits.ROWS:
                raise ParacapError(f"{name} is over the limit of {limits.ROWS:,} rows; split it up")
            leaves = [column.path for column in file.schema if not _is_bulk(column)]
            for batch in file.iter_batches(_BATCH_ROWS, columns=leaves):
                size += batch.nbytes
                if size > limits.TEXT_FILE_BYTES:
                    raise too_large(name)
                records += batch.to_pylist()
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        cause = printable(first_line(error))
        raise ParacapError(f"{name} is cut off or damaged Parquet ({cause}); copy it again") from error
    records = [{key: _photo_names(value) for key, value in record.items()} for record in records]
    # Photos that were embedded without their names must not pass for the id.
    unnamed = [key for key in next(iter(records), ()) if f"{key}.path" in leaves]
    unnamed = [key for key in unnamed if all(record[key] is None for record in records)]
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
