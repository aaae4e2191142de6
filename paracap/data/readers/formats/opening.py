"""Opening a user's file of any format, and saying why one cannot be read."""

import gzip
import importlib
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from paracap.errors import ParacapError
from paracap.text.display import first_line, printable

ZIP_MAGIC = b"PK\x03\x04"
_GZIP_MAGIC = b"\x1f\x8b"
_READ_ERRORS = (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error)


@contextmanager
def open_unpacked(path: Path) -> Iterator[Any]:
    """The bytes of a file or a pipe as a stream, decompressed if they are gzipped."""
    try:
        file = path.open("rb", buffering=2**20)
    except OSError as error:
        raise ParacapError(f"{printable(path)} cannot be read ({error.strerror}); check the path") from error
    with file, reporting_damage(printable(path), "archive"):
        yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file  # type: ignore[attr-defined]


@contextmanager
def reporting_damage(name: str, kind: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn the usual errors of a parser, and its own `errors`, into a message about the file."""
    try:
        yield
    except _READ_ERRORS + errors as error:
        cause = first_line(error)
        raise ParacapError(f"{name} is a cut off or damaged {kind} ({cause}); copy it again") from error


def import_parser(package: str, name: str, kind: str) -> Any:
    """A package of the `files` extra, which the file `name` needs."""
    try:
        return importlib.import_module(package)
    except ImportError:
        raise ParacapError(f"{name} is {kind}; run `pip install {package}` to read it") from None
