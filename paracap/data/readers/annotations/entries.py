"""Unchecked entries, which every format gives, and their validation into annotations."""

import ast
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from unicodedata import normalize

from paracap import limits
from paracap.data.readers.annotations.columns import Columns, Keys, Role
from paracap.data.readers.annotations.conversations import answer_in, is_turn
from paracap.data.readers.formats.tables import is_blank
from paracap.data.readers.ids import PHOTO_ENDINGS, SPREADSHEET_ERROR, canonical_ids, id_as_text
from paracap.errors import ParacapError, located
from paracap.text.display import quoted
from paracap.text.markers import without_markers

_ROW = object()  # in place of an id
# Label Studio's `id` numbers its tasks, and it puts a random prefix before an uploaded photo's name.
_UPLOAD = re.compile(r"(?:.*/)?upload/\d+/[0-9a-f]{8}-(.+)")
_STRING = re.compile(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\"""")
_LIST_IN_CELL = re.compile(rf"[\[(]\s*+(?:(?:{_STRING.pattern})[\s,]*+)++[\])]")


class Entry(NamedTuple):
    """One row or record, unchecked."""

    place: str
    image: Any
    text: Any  # one text or several
    split: Any = None
    file: Any = None  # one photo, or a list of a study's views
    file_column: Any = None
    rival_column: Any = None
    text_column: Any = None

    @classmethod
    def of(cls, record: Mapping[Any, Any], keys: Keys, text: Any, place: str) -> "Entry":
        image, file = record.get(keys.image), None if keys.file is None else record.get(keys.file)
        if isinstance(image, list) and keys.generic_id is not None:
            image, file = record.get(keys.generic_id), image
        elif isinstance(image, list) and len(image) == 1:
            image = image[0]
        elif keys.views is not None and isinstance(record.get(keys.views), list):
            file = record[keys.views]
        file_column = keys.file or next((name for name in keys.unnamed if _is_photo(record.get(name))), None)
        if keys.file is None and file_column is not None:
            file = record[file_column]
        for name in (file, image) if keys.unnamed or keys.generic_id is not None else ():
            if isinstance(name, str) and (upload := _UPLOAD.fullmatch(name)):
                image, file = upload[1], name
        rival = next((name for name in keys.rivals if _is_free_text(record.get(name))), None)
        with located(place):
            image = _ROW if keys.image is None else image
            return cls(place, image, text, keys.split_in(record), file, file_column, rival, keys.texts[0])


class Annotation(NamedTuple):
    """One text about one image."""

    id: str  # canonical
    text: str  # as typed, but with accents composed and without a model's markers
    place: str  # the file and line, for messages
    name: str  # the id as the file spells it
    split: str | None = None  # as the file spells it
    file: str | None = None  # the photo, where the file names it beside the id
    views: tuple[str, ...] = ()  # the photos, where it lists them
    file_column: Any = None
    rival_column: Any = None  # another column with free text, which might be the one meant
    text_column: Any = None


def check_entries(
    entries: Iterable[Entry], role: Role, allow_empty: bool, labels: bool = False
) -> list[Annotation]:
    unnamed: list[Annotation] = []
    for number, entry in enumerate(entries, start=1):
        with located(entry.place):
            image = row_name(number) if entry.image is _ROW else entry.image
            name = id_as_text("" if image is None else image)
            split = None if is_blank(entry.split) else str(entry.split).strip()
            file = entry.file.strip() or None if isinstance(entry.file, str) else None
            views = tuple(map(id_as_text, entry.file)) if _are_names(entry.file) else ()
            columns = entry.file_column, entry.rival_column, entry.text_column
            for typed in list(_texts(entry.text, role, labels)) or [""]:
                text = normalize("NFC", without_markers(typed))
                _check_text(text, name, allow_empty)
                unnamed.append(Annotation("", text, entry.place, name, split, file, views, *columns))
    ids = canonical_ids(annotation.name for annotation in unnamed)
    return [Annotation(image_id, *annotation[1:]) for image_id, annotation in zip(ids, unnamed, strict=True)]


def row_name(number: int) -> str:
    """A bare number would find the photo, or the true objects, of some other image."""
    return f"row {number}"


def list_in_cell(cell: Any) -> Any:
    """pandas writes several captions or files into one cell, as Python or NumPy would print their list."""
    if isinstance(cell, str) and _LIST_IN_CELL.fullmatch(cell):
        with suppress(SyntaxError, ValueError):
            return [ast.literal_eval(string) for string in _STRING.findall(cell)]
    return cell


def _is_photo(value: Any) -> bool:
    return isinstance(value, str) and value.lower().endswith(PHOTO_ENDINGS)


def _are_names(files: Any) -> bool:
    return isinstance(files, list) and all(isinstance(file, str) for file in files)


def _is_free_text(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, str) and (" " in first.strip() or not first.isascii())


def _texts(value: Any, role: Role, labels: bool, depth: int = 0) -> Iterator[str]:
    """A text, a list of texts, or records that each hold one, as Karpathy's sentences and chats do."""
    value = list_in_cell(value)
    if value is None or isinstance(value, str):
        yield value or ""
    elif isinstance(value, float) and math.isnan(value):  # pandas' empty cell
        yield ""
    elif isinstance(value, list | tuple) and depth < 3:
        are_words = len(value) > 5 and all(isinstance(word, str) and word.isalpha() for word in value[:-1])
        if are_words and not labels:
            raise ParacapError(f"{quoted(value)} looks like the words of one text; join them with spaces")
        for part in value:
            yield from _texts(part, role, labels, depth + 1)
    elif is_turn(value) and depth < 3:
        yield from _texts(answer_in(value), role, labels, depth + 1)
    elif isinstance(value, Mapping) and depth < 3 and (keys := Columns(role=role).text_keys(list(value))):
        for key in keys:
            yield from _texts(value[key], role, labels, depth + 1)
    else:
        raise ParacapError(
            f"{quoted(value)} stands where a text should be; fix it, or name another --text-column"
        )


def _check_text(text: str, name: str, allow_empty: bool) -> None:
    if len(text) > limits.PARAGRAPH_CHARACTERS:
        raise ParacapError(
            f"the text of image {quoted(name)} has {len(text):,} characters, over the limit of "
            f"{limits.PARAGRAPH_CHARACTERS:,}; shorten it"
        )
    if SPREADSHEET_ERROR.fullmatch(text.strip()):
        raise ParacapError(
            f"the text of image {quoted(name)} is {quoted(text)}, a spreadsheet's mark for no value; "
            "write the text, or clear the cell"
        )
    if not allow_empty and not text.strip():
        raise ParacapError(f"the paragraph of image {quoted(name)} is empty; write it, or remove the entry")
