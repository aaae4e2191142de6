"""Unchecked entries, which every format gives, and their validation into annotations."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from paracap import limits
from paracap.data.readers.annotations.columns import Columns, Keys, Role
from paracap.data.readers.annotations.conversations import answer_in, is_turn
from paracap.data.readers.formats.tables import is_blank
from paracap.data.readers.ids import canonical_ids, id_as_text
from paracap.errors import ParacapError, located
from paracap.text.display import quoted


class Entry(NamedTuple):
    """One row or record, unchecked."""

    place: str
    image: Any
    text: Any  # one text or several
    split: Any = None
    file: Any = None  # one photo, or a list of a study's views
    file_column: Any = None
    rival_column: Any = None

    @classmethod
    def of(cls, record: Mapping[Any, Any], keys: Keys, text: Any, place: str) -> "Entry":
        image, file = record.get(keys.image), None if keys.file is None else record.get(keys.file)
        if isinstance(image, list) and keys.generic_id is not None:
            image, file = record.get(keys.generic_id), image
        elif isinstance(image, list) and len(image) == 1:
            image = image[0]
        elif keys.views is not None and isinstance(record.get(keys.views), list):
            file = record[keys.views]
        rival = next((name for name in keys.rivals if _is_free_text(record.get(name))), None)
        with located(place):
            return cls(place, image, text, keys.split_in(record), file, keys.file, rival)


class Annotation(NamedTuple):
    """One text about one image."""

    id: str  # canonical
    text: str  # as typed
    place: str  # the file and line, for messages
    name: str  # the id as the file spells it
    split: str | None = None  # as the file spells it
    file: str | None = None  # the photo, where the file names it beside the id
    views: tuple[str, ...] = ()  # the photos, where it lists them
    file_column: Any = None
    rival_column: Any = None  # of predictions: another column with free text, which might be the one meant


def check_entries(
    entries: Iterable[Entry], role: Role, allow_empty: bool, labels: bool = False
) -> list[Annotation]:
    unnamed: list[Annotation] = []
    for entry in entries:
        with located(entry.place):
            name = id_as_text("" if entry.image is None else entry.image)
            split = None if is_blank(entry.split) else str(entry.split).strip()
            file = entry.file.strip() or None if isinstance(entry.file, str) else None
            views = tuple(map(id_as_text, entry.file)) if _are_names(entry.file) else ()
            origin = (entry.place, name, split, file, views, entry.file_column, entry.rival_column)
            for text in list(_texts(entry.text, role, labels)) or [""]:
                _check_text(text, name, allow_empty)
                unnamed.append(Annotation("", text, *origin))
    ids = canonical_ids(annotation.name for annotation in unnamed)
    return [Annotation(image_id, *annotation[1:]) for image_id, annotation in zip(ids, unnamed, strict=True)]


def _are_names(files: Any) -> bool:
    return isinstance(files, list) and all(isinstance(file, str) for file in files)


def _is_free_text(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, str) and (" " in first.strip() or not first.isascii())


def _texts(value: Any, role: Role, labels: bool, depth: int = 0) -> Iterator[str]:
    """A text, a list of texts, or records that each hold one, as Karpathy's sentences and chats do."""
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
    if not allow_empty and not text.strip():
        raise ParacapError(f"the paragraph of image {quoted(name)} is empty; write it, or remove the entry")
