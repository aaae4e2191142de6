"""Entries from parsed JSON: lists of records, COCO and Karpathy files, and mappings from id to text."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from paracap.data.readers.annotations.columns import Columns, Keys, file_key
from paracap.data.readers.annotations.entries import Entry
from paracap.data.readers.formats.tables import is_blank
from paracap.data.readers.ids import spell_id
from paracap.data.readers.split_names import split_named
from paracap.errors import ParacapError, located
from paracap.text.display import quoted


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
    if lists and all(split_named(key) for key in lists):
        return [
            entry._replace(split=key)
            for key, records in lists.items()
            for entry in _record_entries(records, f"{name}, {quoted(key)}", columns)
        ]
    with located(name):
        is_one_record = columns.find(list(document)) is not None
    if is_one_record:
        return [record_entry(document, name, columns)]
    # A wrapper, as in {"model": "...", "results": [...]}. A mapping from ids has ids for keys.
    wrapped = [key for key in lists if str(key).isalpha() and columns.id_key(list(lists[key][0])) is not None]
    if len(wrapped) == 1:
        return _record_entries(lists[wrapped[0]], name, columns)
    return [_keyed_entry(key, value, name, columns) for key, value in document.items()]


def _record_entries(records: Iterable[Any], name: str, columns: Columns) -> Iterator[Entry]:
    for number, record in enumerate(records, start=1):
        yield record_entry(record, f"{name}, entry {number}", columns)


def record_entry(record: Any, place: str, columns: Columns) -> Entry:
    with located(place):
        if isinstance(record, list | tuple) and len(record) == 2:
            return Entry(place, *record)
        if not isinstance(record, Mapping):
            raise ParacapError(f'{quoted(record)} is no record; write {{"image_id": ..., "caption": ...}}')
        keys = _keys_of(tuple(record), columns)
    texts = [record[key] for key in keys.texts]
    text = texts[0] if len(texts) == 1 else [text for text in texts if not is_blank(text)]
    return Entry(place, record[keys.image], text, record.get(keys.split), record.get(keys.file))


@lru_cache(maxsize=64)
def _keys_of(names: tuple[Any, ...], columns: Columns) -> Keys:
    keys = columns.find(names)
    if keys is None:
        raise ParacapError(columns.missing_column_message(names))
    return keys


def _keyed_entry(key: Any, value: Any, name: str, columns: Columns) -> Entry:
    place = f"{name}, key {quoted(key)}"
    if not isinstance(value, Mapping):
        return Entry(place, key, value)
    # A record's own id wins: pandas keys its records by row number.
    has_id = Columns(columns.id or "image_id").id_key(list(value)) is not None
    return record_entry(value if has_id else {**value, "image_id": key}, place, columns)


def _coco_entries(document: Mapping[Any, Any], name: str, columns: Columns) -> Iterator[Entry]:
    """Captions refer by id to a list of images, which may hold file names and splits."""
    images = document["images"] if _is_records(document.get("images")) else []
    with located(f"{name}, 'images'"):
        by_id = {
            spell_id(image["id"]): image for image in images if isinstance(image, Mapping) and "id" in image
        }
    for entry in _record_entries(
        document["annotations"], name, Columns(text=columns.text) if by_id else columns
    ):
        with located(entry.place):
            image = by_id.get(spell_id(entry.image))
            if image is not None:
                split, file, id_key = _image_keys(tuple(image), columns)
                own_id = image.get(id_key, entry.image)
                entry = Entry(entry.place, own_id, entry.text, image.get(split, entry.split), image.get(file))
        yield entry


@lru_cache(maxsize=64)
def _image_keys(names: tuple[Any, ...], columns: Columns) -> tuple[Any, Any, Any]:
    """Where a COCO image keeps its split, its file, and the id that the user asked for."""
    if not columns.id:
        return columns.split_key(names), file_key(names), None
    id_key = columns.id_key([*names, "image_id"])
    if id_key is None:
        raise ParacapError(columns.missing_column_message(names))
    return columns.split_key(names), None, id_key


def _karpathy_entries(images: list[Any], name: str, columns: Columns) -> Iterator[Entry]:
    # Its "imgid" only counts the rows; the features of such files go by "cocoid", "id" or the file's name.
    id_key = columns.id or next(
        (key for key in ("cocoid", "image_id", "id", "filename") if key in images[0]), None
    )
    for number, image in enumerate(images, start=1):
        entry = record_entry(image, f"{name}, entry {number}", replace(columns, id=id_key))
        if not columns.id and isinstance(image, Mapping):
            entry = entry._replace(file=image.get("filename"))
        yield entry


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], Mapping)
