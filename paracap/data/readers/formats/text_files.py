"""From a file's bytes to text: archives and encodings."""

import gzip
import io
import json
import logging
import re
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO

from paracap import limits
from paracap.data.readers.formats.git_lfs import refuse_pointer
from paracap.data.readers.formats.paths import is_system_file
from paracap.errors import ParacapError, located
from paracap.text.display import listed, printable, quoted

ZIP_MAGIC = b"PK\x03\x04"
GZIP_MAGIC = b"\x1f\x8b"
ARCHIVE_ERRORS = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError, ValueError)

# Around text that was copied from a chat or a web page.
_CODE_FENCE = re.compile(r"```\w*(\n.*)```\s*", re.DOTALL)
_JSON_NAME = re.compile(r".*\.(?:json|jsonl|jsonlines|ndjson)(?:\.gz)?", re.IGNORECASE)
_JSON_START = re.compile(r"""\s*(?:\{|\[\s*(?:[\[\]{"'\d-]|\Z))""")  # but not a word list's "[PAD]"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Contents:
    """A file, or a file inside an archive."""

    name: str
    data: bytes
    encoding: str | None  # for a file that is not marked as Unicode

    @property
    def is_workbook(self) -> bool:
        return self.data.startswith(ZIP_MAGIC)

    @property
    def is_json(self) -> bool:
        return not self.is_workbook and bool(_JSON_NAME.fullmatch(self.name) or _JSON_START.match(self.text))

    @cached_property
    def text(self) -> str:
        """With every line ending as a line feed."""
        return _decode(self.name, self.data, self.encoding)


def read_contents(path: Path, encoding: str | None = None) -> Contents:
    """The file's bytes, unpacked if it is gzipped or a zip of one file. A workbook stays packed."""
    name = printable(path)
    try:
        if path.stat().st_size > limits.TEXT_FILE_BYTES:
            raise too_large(name)
        with path.open("rb") as file:
            data = _read_within_limit(file, name)
        if data.startswith(GZIP_MAGIC):
            data = _gunzip(name, data)
        elif data.startswith(ZIP_MAGIC):
            name, data = _unzip(name, data)
        with located(name):
            refuse_pointer(data)
        return Contents(name, data, encoding)
    except ARCHIVE_ERRORS as error:
        raise ParacapError(f"{name} is a damaged or locked archive ({error}); copy it again") from error
    except OSError as error:
        raise ParacapError(f"{name} cannot be read ({error.strerror}); check the path") from error


def _decode(name: str, data: bytes, encoding: str | None) -> str:
    # Goes by byte-order marks and zero bytes alone. Statistical detectors misread short texts.
    chosen: str = json.detect_encoding(data)
    if chosen == "utf-8":
        chosen = encoding or _utf8_or_windows(name, data)
    try:
        text = data.decode(chosen).rstrip("\0\x1a")
    except LookupError:
        raise ParacapError(
            f"there is no encoding {quoted(chosen)}; use a name such as utf-8 or cp1252"
        ) from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ParacapError(
            f"{name}, line {line}: this is not {chosen} text; save the file as UTF-8, or pass --encoding"
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ParacapError(
            f"{name}, line {line}: a zero byte; remove it, or if this is a binary file "
            "(.xls, Arrow, a pickle), save it as JSON, CSV or .xlsx"
        )
    # Joining files leaves byte-order marks in the middle.
    text = text.replace("\ufeff", "").replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    fenced = _CODE_FENCE.fullmatch(text)
    return fenced[1] if fenced else text


def _utf8_or_windows(name: str, data: bytes) -> str:
    if b"\0" in data:  # Any byte is Latin-1, so the error will name the zero byte.
        return "latin-1"
    # One valid multi-byte letter shows UTF-8, and then a bad byte is damage rather than another encoding.
    if data.isascii() or not data.decode("utf-8", errors="ignore").isascii():
        return "utf-8"
    log.warning("%s is not UTF-8, so it is read as Windows-1252. If that is wrong, pass --encoding.", name)
    return "cp1252"


def _gunzip(name: str, data: bytes) -> bytes:
    with gzip.open(io.BytesIO(data)) as unpacked:
        size = 0
        while chunk := unpacked.read(2**20):  # Measured first, so that one over the limit takes no memory.
            size += len(chunk)
            if size > limits.TEXT_FILE_BYTES:
                raise too_large(name)
        unpacked.seek(0)
        return unpacked.read(size)


def _unzip(name: str, data: bytes) -> tuple[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.TEXT_FILE_BYTES:
            raise too_large(name)
        if "xl/workbook.xml" in archive.namelist():
            return name, data
        members = [
            member.filename
            for member in archive.infolist()
            if not member.is_dir() and not any(map(is_system_file, PurePosixPath(member.filename).parts))
        ]
        if len(members) != 1:
            raise ParacapError(
                f"{name} holds {listed(members) or 'nothing'}; unpack it and name the file to read"
            )
        return f"{name}/{printable(members[0])}", archive.read(members[0])


def _read_within_limit(file: IO[bytes], name: str) -> bytes:
    data = io.BytesIO()
    while chunk := file.read(2**20):
        if data.tell() + len(chunk) > limits.TEXT_FILE_BYTES:
            raise too_large(name)
        data.write(chunk)
    return data.getvalue()


def too_large(name: str) -> ParacapError:
    return ParacapError(
        f"{name} is over the limit of {limits.TEXT_FILE_BYTES // 2**20:,} MB of text; split it up"
    )
