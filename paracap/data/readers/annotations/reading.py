"""Reading annotations from files and folders. The format is detected from the contents."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from paracap.data.readers.annotations.columns import Columns, Role
from paracap.data.readers.annotations.documents import document_entries, record_entries
from paracap.data.readers.annotations.entries import Annotation, Entry, check_entries
from paracap.data.readers.annotations.sheets import holds_table, table_entries
from paracap.data.readers.formats.json_files import parse_json
from paracap.data.readers.formats.parquet import is_parquet, read_parquet
from paracap.data.readers.formats.paths import Paths, all_existing, walk
from paracap.data.readers.formats.text_files import Contents, read_contents
from paracap.data.readers.ids import PHOTO_ENDINGS
from paracap.data.readers.split_names import split_in_file_name, split_named
from paracap.errors import ParacapError
from paracap.text.display import counted, listed, printable

_METADATA_FILES = ("metadata.jsonl", "metadata.csv", "metadata.parquet")
_TABLE_ENDINGS = (
    *(".json", ".jsonl", ".jsonlines", ".csv", ".tsv", ".xlsx"),
    *(".zip", ".token", ".parquet", ".tar"),
)
_SIDECAR_ENDINGS = (".txt", ".caption")
_NO_CAPTIONS = re.compile(r"readme|licen[cs]e|notes|classes|labels|train|val|test", re.IGNORECASE)

log = logging.getLogger(__name__)


def read_annotations(
    paths: Paths,
    *,
    id_column: str | None = None,
    text_column: str | None = None,
    split_column: str | None = None,
    encoding: str | None = None,
    allow_empty: bool = False,
    role: Role = "paragraphs",
    labels: bool = False,
    by_row: bool = False,
) -> list[Annotation]:
    """Every text of one or more files or folders, in their order. An id recurs for each text that it has.

    `role` says which column is meant where a file has both predictions and references. With `labels`,
    a list of single words is so many texts, and not one that was tokenised. With `by_row`, each row of
    a table without ids is an image.
    """
    columns = Columns(id_column, text_column, split_column, role, by_row)
    entries: list[Entry] = []
    sources = all_existing(paths)
    for source, split in zip(sources, _splits_of_files(sources), strict=True):
        read = _folder_entries if source.is_dir() else _file_entries
        found = _at_least_one(read(source, columns, encoding), str(source))
        entries += [entry._replace(split=entry.split or split) for entry in found] if split else found
    return check_entries(entries, role, allow_empty, labels)


def parse_annotations(
    data: Any,
    name: str = "the annotations",
    *,
    id_column: str | None = None,
    text_column: str | None = None,
    allow_empty: bool = False,
    role: Role = "paragraphs",
    by_row: bool = False,
) -> list[Annotation]:
    """The same for lists and dicts in any of the JSON shapes. Messages call them `name`."""
    columns = Columns(id_column, text_column, role=role, by_row=by_row)
    return check_entries(_at_least_one(document_entries(data, name, columns), name), role, allow_empty)


def texts_by_id(annotations: Iterable[Annotation]) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = {}
    for annotation in annotations:
        texts.setdefault(annotation.id, []).append(annotation.text)
    return texts


def _splits_of_files(files: list[Path]) -> list[str | None]:
    """`train.json` and `test.json`, given together, are those splits."""
    splits = [split_in_file_name(file) for file in files]
    return splits if all(splits) and len(set(splits)) > 1 else [None] * len(files)


def _at_least_one(entries: Iterable[Entry], name: str) -> list[Entry]:
    found = list(entries)
    if not found:
        raise ParacapError(f"{name} holds no texts; check that it is the one you meant")
    return found


def _file_entries(path: Path, columns: Columns, encoding: str | None) -> Iterable[Entry]:
    if is_parquet(path):
        return document_entries(read_parquet(path), printable(path), columns)
    contents = read_contents(path, encoding)
    if not contents.is_json:
        return table_entries(contents, columns)
    documents = parse_json(contents)
    if len(documents) == 1:
        return document_entries(documents[0][1], contents.name, columns)
    return (
        entry
        for line, record in documents
        for entry in record_entries(record, f"{contents.name}, line {line}", columns)
    )


def _folder_entries(folder: Path, columns: Columns, encoding: str | None) -> Iterator[Entry]:
    """Hugging Face metadata files or Parquet shards, or else a text file for each photo."""
    files = list(walk(folder))
    metadata = [file for file in files if file.name.lower() in _METADATA_FILES]
    for file in metadata:
        below = file.parent.relative_to(folder)
        for entry in _file_entries(file, columns, encoding):
            is_file = isinstance(entry.image, str) and entry.image.lower().endswith(PHOTO_ENDINGS)
            image = (below / entry.image).as_posix() if is_file else entry.image
            yield entry._replace(image=image, split=entry.split or _split_of_folder(below))
    if metadata:
        return
    shards = [file for file in files if file.suffix.lower() == ".parquet"]
    if shards and not any(file.suffix.lower() in PHOTO_ENDINGS for file in files):
        splits = [
            _split_of_folder(file.parent.relative_to(folder)) or split_in_file_name(file) for file in shards
        ]
        for file, split in zip(shards, splits, strict=True):
            for entry in _file_entries(file, columns, encoding):
                yield entry._replace(split=entry.split or split) if len(set(splits)) > 1 else entry
        return
    for file, contents in _sidecars(folder, files, encoding).items():
        below = file.relative_to(folder)
        yield Entry(contents.name, below.as_posix(), contents.text.strip(), _split_of_folder(below.parent))


def _sidecars(folder: Path, files: list[Path], encoding: str | None) -> dict[Path, Contents]:
    texts = [file for file in files if file.suffix.lower() in _SIDECAR_ENDINGS]
    photos = [file for file in files if file.suffix.lower() in PHOTO_ENDINGS]
    photo_names = {*photos, *(photo.with_suffix("") for photo in photos)}
    beside = [file for file in texts if file.with_suffix("") in photo_names]
    tables = [file.name for file in files if file.suffix.lower() in _TABLE_ENDINGS]
    if tables and not beside:
        raise ParacapError(f"{folder} has no text files beside photos; name a file in it: {listed(tables)}")
    # The texts may have a folder to themselves. One whose photo is lost is read, so that the photo is missed.
    chosen = [
        file for file in texts if file.with_suffix("") in photo_names or not _NO_CAPTIONS.fullmatch(file.stem)
    ]
    if not chosen:
        raise ParacapError(
            f"{folder} has no metadata.jsonl and no .txt file for each photo; name the annotation file"
        )
    read = {file: read_contents(file, encoding) for file in chosen}
    listings = [
        file for file in chosen if file.with_suffix("") not in photo_names and holds_table(read[file])
    ]
    if listings and not beside:
        largest = max(listings, key=lambda file: len(read[file].data))
        raise ParacapError(
            f"{folder} holds a table about many images, not a text file for each photo; "
            f"name the table itself, such as {printable(largest)}"
        )
    described = {file.with_suffix("") for file in beside}
    bare = [photo.name for photo in photos if not described & {photo, photo.with_suffix("")}]
    if beside and bare:
        count = counted(len(bare), "photo")
        log.warning("%s: skipped %s without a text file: %s.", folder, count, listed(bare))
    return {file: contents for file, contents in read.items() if file not in listings}


def _split_of_folder(below: Path) -> str | None:
    return next(filter(None, map(split_named, below.parts)), None)
