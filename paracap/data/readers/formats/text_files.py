"""From a file's bytes to text: archives and encodings."""

import io
import logging
import re
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from paracap import limits
from paracap.data.readers.formats.git_lfs import refuse_pointer
from paracap.data.readers.formats.opening import ZIP_MAGIC, open_unpacked
from paracap.data.readers.formats.paths import is_system_file
from paracap.errors import ParacapError, located
from paracap.text.display import listed, printable, quoted

_WITH_BOM = ("utf-8-sig", "utf-16", "utf-32")
# Unicode and Windows' code pages. With its rarer candidates, chardet misreads many more short texts.
_ENCODINGS = (
    *("ascii", "utf-8", *_WITH_BOM, "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"),
    *("cp874", "cp932", "cp949", "gb18030", "big5", *(f"cp{page}" for page in range(1250, 1259))),
)
_MIN_CONFIDENCE = 0.04  # One sentence in its own code page scores from about 0.05.
_ENCODING_FIX = "save the file as UTF-8, or pass --encoding"
_BINARY_FIX = "if this is a binary file (.xls, Arrow, a pickle), save it as JSON, CSV or .xlsx"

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
    encoding: str | None  # overrides the detector, unless the file has a byte-order mark

    @property
    def is_workbook(self) -> bool:
        return self.data.startswith(ZIP_MAGIC)

    @property
    def is_json(self) -> bool:
        return not self.is_workbook and bool(_JSON_NAME.fullmatch(self.name) or _JSON_START.match(self.text))

    @cached_property
    def text(self) -> str:
        """With every line ending as a line feed."""
        text = _decode(self.name, self.data, self.encoding).rstrip("\0\x1a")
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            raise ParacapError(f"{self.name}, line {line}: a zero byte; remove it, or {_BINARY_FIX}")
        # Joining files leaves byte-order marks in the middle.
        text = re.sub(r"\r\r\n|\r\n?", "\n", text.replace("\ufeff", ""))
        fenced = _CODE_FENCE.fullmatch(text)
        return fenced[1] if fenced else text


def read_contents(path: Path, encoding: str | None = None) -> Contents:
    """The file's bytes, unpacked if it is gzipped or a zip of one file. A workbook stays packed."""
    name, buffer = printable(path), io.BytesIO()
    with open_unpacked(path) as file:
        if file.peek(512)[257:263] in (b"ustar\0", b"ustar "):
            raise ParacapError(
                f"{name} is a tar archive, such as a shard of img2dataset or WebDataset; "
                "unpack it with `tar -xf`, and name the folder of its photos and .txt files"
            )
        check_size(name, path.stat().st_size)
        while buffer.write(file.read(2**20)):
            check_size(name, buffer.tell())
        data = buffer.getvalue()
        if data.startswith(ZIP_MAGIC):
            name, data = _unzip(name, data)
    with located(name):
        refuse_pointer(data)
    return Contents(name, data, encoding)


def check_size(name: str, size: int) -> None:
    """Refuse a file that holds more text than the limit."""
    if size > limits.TEXT_FILE_BYTES:
        megabytes = limits.TEXT_FILE_BYTES // 2**20
        raise ParacapError(f"{name} is over the limit of {megabytes:,} MB of text; split it up")


def _decode(name: str, data: bytes, given: str | None) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False)
    encoding = given if given and found["encoding"] not in _WITH_BOM else found["encoding"]
    if encoding is None:
        raise ParacapError(f"{name} does not look like text; {_BINARY_FIX}, or else pass --encoding")
    if not given and found["confidence"] < _MIN_CONFIDENCE:
        raise ParacapError(f"{name} is not valid UTF-8, and its encoding is unclear; {_ENCODING_FIX}")
    try:
        text = data.decode(encoding)
    except LookupError:
        raise ParacapError(f"there is no encoding {quoted(given)}; use a name such as cp1252") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ParacapError(f"{name}, line {line}: this is not {encoding} text; {_ENCODING_FIX}") from None
    if not (given or text.isascii() or encoding.startswith("utf")):
        beyond_ascii = re.sub(r"[\0-\x7f]", "", data.decode(errors="replace"))
        if beyond_ascii.count("\ufffd") * 2 <= len(beyond_ascii) and not encoding.startswith(
            ("gb", "big5", "cp9")
        ):
            return _decode(name, data, "utf-8")  # mostly UTF-8, so its bad byte is named
        example = next((word for word in text.split() if not word.isascii()), text)
        log.warning(
            "%s is not valid UTF-8, so it is read as %s, which gives %s. If that is wrong, %s.",
            *(name, encoding, quoted(example), _ENCODING_FIX),
        )
    return text


def _unzip(name: str, data: bytes) -> tuple[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(name, sum(member.file_size for member in archive.infolist()))
        files = [file for file in archive.namelist() if not file.endswith("/")]
        if "xl/workbook.xml" in files:
            return name, data
        files = [file for file in files if not any(map(is_system_file, PurePosixPath(file).parts))]
        if len(files) != 1:
            raise ParacapError(f"{name} holds {listed(files) or 'nothing'}; unpack it and name one file")
        return f"{name}/{printable(files[0])}", archive.read(files[0])
