"""Entries from parsed JSON: lists of records, COCO and Karpathy files, and mappings from id to text."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from paracap.data.readers.annotations.columns import Columns, Keys, file_key
from paracap.data.readers.annotations.conversations import is_turn
from paracap.data.readers.annotations.entries import Entry
from paracap.data.readers.formats.tables import is_blank
from paracap.data.readers.ids import id_as_text
from paracap.data.readers.split_names import split_named
from paracap.errors import ParacapError, located
from paracap.text.display import quoted

# The records of a file nearly all have the same keys.
_keys_of = lru_cache(maxsize=64)(Columns.find)
_text_keys = lru_cache(maxsize=64)(Columns.text_keys)


def document_entries(document: Any, name: str, columns: Columns) -> Iterable[Entry]:
    if isinstance(document, Mapping):
        return _mapping_entries(document, name, columns)
    if isinstance(document, Iterable) and not isinstance(document, str | bytes):
        return _record_entries(document, name, columns)
    raise ParacapError(
        f"{name} holds {quoted(document)}; it should be a list of records, or map ids to texts"
    )


def _mapping_entries(document: Mapping[Any, Any], name: str, columns: Columns) -> Iterable[Entry]:
    lists = {key: value for key, value in document.items() if _is_records(value)}
    if "annotations" in lists or document.get("annotations") == []:
        return _coco_entries(document, name, columns)
    if "images" in lists and "sentences" in lists["images"][0]:
        return _karpathy_entries(lists["images"], name, columns)
    of_images = [key for key, records in lists.items() if columns.id_key(list(records[0])) is not None]
    if any(map(split_named, lists)):
        return [
            entry._replace(split=key)
            for key, records in lists.items()
            if key in of_images or split_named(key)
            for entry in _record_entries(records, f"{name}, {quoted(key)}", columns)
        ]
    with located(name):
        is_one_record = columns.find(list(document)) is not None
    if is_one_record:
        return record_entries(document, name, columns)
    # A wrapper, as in {"model": "...", "results": [...]}. A mapping from ids has ids for keys.
    wrapped = [key for key in of_images if str(key).isalpha()]
    if len(wrapped) == 1:
        return _record_entries(lists[wrapped[0]], name, columns)
    return [entry for key, value in document.items() for entry in _keyed_entries(key, value, name, columns)]


def _record_entries(records: Iterable[Any], name: str, columns: Columns) -> Iterator[Entry]:
    for number, record in enumerate(records, start=1):
        yield from record_entries(record, f"{name}, entry {number}", columns)


def record_entries(record: Any, place: str, columns: Columns) -> list[Entry]:
    """One entry; or one for each of the records inside that hold the texts, as Visual Genome's regions do."""
    with located(place):
        if isinstance(record, list | tuple) and len(record) == 2:
            return [Entry(place, *record)]
        if not isinstance(record, Mapping):
            raise ParacapError(f'{quoted(record)} is no record; write {{"image_id": ..., "caption": ...}}')
        keys = _keys_of(columns, tuple(record))
        nested = [] if keys else _nested(record, columns)
    if keys is None:
        return [entry for inner in nested for entry in record_entries(inner, place, columns)]
    texts = [record[key] for key in keys.texts]
    text = texts[0] if len(texts) == 1 else [text for text in texts if not is_blank(text)]
    return [Entry.of(record, keys, text, place)]


def _nested(record: Mapping[Any, Any], columns: Columns) -> list[Mapping[Any, Any]]:
    """The inner records that hold its texts, each made into a whole record."""
    lists = {key: value for key, value in record.items() if isinstance(value, list)}
    outer = {key: value for key, value in record.items() if not _is_records(value)}
    has_id = columns.id_key(list(outer)) is not None
    holders = [one for one in lists.values() if _is_records(one) and _text_keys(columns, tuple(one[0]))]
    if has_id and not holders and list(lists.values()) == [[]]:
        return [{**outer, columns.text or "paragraph": None}]
    if len(holders) != 1:
        raise ParacapError(columns.missing_column_message(list(record)))
    if columns.text and is_turn(holders[0][0]):  # Not every turn's text is wanted.
        return [{**outer, columns.text: holders[0]}]
    if not all(isinstance(inner, Mapping) for inner in holders[0]):
        raise ParacapError(f"{quoted(holders[0])} mixes records with other values; fix it")
    if not has_id:
        return [{**inner, **outer} for inner in holders[0]]
    # An inner "id" may be the region's own.
    return [outer | {key: inner[key] for key in _text_keys(columns, tuple(inner))} for inner in holders[0]]


def _keyed_entries(key: Any, value: Any, name: str, columns: Columns) -> list[Entry]:
    place = f"{name}, key {quoted(key)}"
    if not isinstance(value, Mapping):
        return [Entry(place, key, value)]
    # A record's own id wins: pandas keys its records by row number.
    has_id = Columns(columns.id or "image_id").id_key(list(value)) is not None
    return record_entries(value if has_id else {**value, "image_id": key}, place, columns)


def _coco_entries(document: Mapping[Any, Any], name: str, columns: Columns) -> Iterator[Entry]:
    """Captions refer by id to a list of images, which may hold file names and splits."""
    images = document["images"] if _is_records(document.get("images")) else []
    with located(f"{name}, 'images'"):
        by_id = {
            id_as_text(image["id"]): image for image in images if isinstance(image, Mapping) and "id" in image
        }
    of_captions = Columns(text=columns.text, role=columns.role) if by_id else columns
    for entry in _record_entries(document["annotations"], name, of_captions):
        with located(entry.place):
            image = by_id.get(id_as_text(entry.image))
            if image is not None:
                keys = _image_keys(tuple(image), columns)
                entry = entry._replace(
                    image=image.get(keys.image, entry.image),
                    split=keys.split_in(image) or entry.split,
                    file=image.get(keys.file),
                    file_column=keys.file,
                )
        yield entry


@lru_cache(maxsize=64)
def _image_keys(names: tuple[Any, ...], columns: Columns) -> Keys:
    """Where a COCO image keeps its split, its file, and the id that the user asked for."""
    if not columns.id:
        return columns.split_keys(names)._replace(file=file_key(names))
    id_key = columns.id_key([*names, "image_id"])
    if id_key is None:
        raise ParacapError(columns.missing_column_message(names))
    return columns.split_keys(names)._replace(image=id_key)


def _karpathy_entries(images: list[Any], name: str, columns: Columns) -> Iterator[Entry]:
    # Its "imgid" only counts the rows; the features of such files go by "cocoid", "id" or the file's name.
    id_key = columns.id or next(
        (key for key in ("cocoid", "image_id", "id", "filename") if key in images[0]), None
    )
    for number, image in enumerate(images, start=1):
        for entry in record_entries(image, f"{name}, entry {number}", replace(columns, id=id_key)):
            is_filed = not columns.id and isinstance(image, Mapping)
            yield entry._replace(file=image.get("filename"), file_column="filename") if is_filed else entry


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], Mapping)
