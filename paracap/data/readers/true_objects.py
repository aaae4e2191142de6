"""What is in each image, and the names that objects go by: CHAIR's two inputs."""

import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

from paracap.data.readers.annotations import read_annotations
from paracap.data.readers.annotations.columns import Columns
from paracap.data.readers.formats.json_files import read_json
from paracap.data.readers.formats.paths import PathLike, Paths, all_existing, describe_paths, existing, walk
from paracap.data.readers.formats.tables import read_tables
from paracap.data.readers.formats.text_files import read_contents
from paracap.data.readers.ids import IdIndex, canonical_ids, id_as_text
from paracap.errors import ParacapError, located
from paracap.metrics.base import MissingImagesError
from paracap.metrics.chair import ObjectMatcher, stems_of
from paracap.metrics.coco_classes import COCO_CLASSES
from paracap.metrics.language import is_english
from paracap.text.display import counted, listed, printable, quoted

Synonyms = PathLike | Mapping[str, Iterable[str]]

_COCO_FILE = re.compile(r"(instances|captions)_.*\.json(\.gz)?")
_SEPARATOR = re.compile(r"[,;|\t\n]")
_COLUMNS = Columns(role="objects")
_MAX_NAME_WORDS = 6  # A longer one is a caption

log = logging.getLogger(__name__)


class TrueObjects:
    """Each image's classes, and the `matcher` that finds classes in text.

    Args:
        source: COCO's instance and caption files or their folder, or a mapping from id to names or its file.
        synonyms: CHAIR's file, or a mapping from each class to its other names. Without either, the classes
            are the instance files' categories, or else COCO's 80 and any other name in the mapping.
    """

    def __init__(self, source: Paths | Mapping[Any, Any], synonyms: Synonyms | None = None) -> None:
        self._names: dict[str, set[str]] = {}  # by id, as it is spelt
        self._captions: dict[str, list[str]] = {}
        self._id_of_file: dict[str, str] = {}
        self._categories: set[str] = set()
        if isinstance(source, Mapping):
            self.name = "the mapping"
            with located(self.name):
                self._add(source)
        else:
            files = [file for path in all_existing(source) for file in _coco_files(path)]
            self.name = describe_paths(files) if files else "the list of files"
            for file in files:
                self._add_file(file)
            if not (self._categories or self._captions or any(self._names.values())):
                raise ParacapError(
                    f"{self.name} lists no object for any image; check that it is the file you meant"
                )
        self._spellings: dict[str, list[str]] = {}  # two files may spell one id differently
        for image, spelling in zip(canonical_ids(self._names), self._names, strict=True):
            self._spellings.setdefault(image, []).append(spelling)
        self._ids, self._files = IdIndex(self._spellings), IdIndex(self._id_of_file)
        names = self._categories.union(*self._names.values())
        self.matcher = self._built_in(names) if synonyms is None else matcher_of(synonyms)
        self._own_names = sorted(names) if synonyms is None else self.matcher.names
        self._class_of = {name: self.matcher.class_of(name) for name in names}
        if unknown := sorted(name for name in names if not self._class_of[name]):
            fault = f"the synonyms lack {counted(len(unknown), 'name')} of {self.name} ({listed(unknown)})"
            if len(unknown) == len(names):
                raise ParacapError(f"{fault}; give a line to each class, or leave out --synonyms")
            log.warning("Skipped some true objects, since %s.", fault)

    def check_language(self, texts: Iterable[str]) -> None:
        """English names find nothing in another language, which would make a perfect score."""
        if is_english(texts):
            return
        if sum(is_english([name]) for name in self._own_names) >= 0.8 * len(self._own_names):
            raise ParacapError(
                "the texts are not in English, and CHAIR's names of objects are; "
                "pass --synonyms with each class's names in the texts' language"
            )

    def of(self, ids: Sequence[str], with_negated: bool = True) -> list[set[str]]:
        """The classes in each image: those that are labelled, and those that a caption names."""
        by_id = list(map(self._ids.find, ids))
        by_file = by_id if all(by_id) else list(map(self._by_file, ids))
        found = by_file if by_file.count(None) < by_id.count(None) else by_id
        if missing := [image for image, known in zip(ids, found, strict=True) if not known]:
            raise MissingImagesError(
                f"{self.name} has no true objects for {len(missing):,} of the {counted(len(ids), 'image')} "
                f"({listed(missing, 3)}); add them",
                missing,
            )
        spellings = (self._spellings[image or ""] for image in found)
        return [{name for one in own for name in self._classes(one, with_negated)} for own in spellings]

    def _by_file(self, image: str) -> str | None:
        file = self._files.find(image)
        return file and self._ids.find(self._id_of_file[file])

    def _classes(self, spelling: str, with_negated: bool) -> set[str]:
        find = self.matcher.mentions if with_negated else self.matcher.affirmed
        named = {one.name for text in self._captions.get(spelling, ()) for one in find(text)}
        return named.union(filter(None, map(self._class_of.get, self._names[spelling])))

    def _built_in(self, names: set[str]) -> ObjectMatcher:
        coco = ObjectMatcher(COCO_CLASSES)
        labelled = set(map(coco.class_of, names)) if self._categories else COCO_CLASSES
        synonyms = {name: others for name, others in COCO_CLASSES.items() if name in labelled}
        # "tree" and "Trees" are one class.
        others = {
            stems_of(name): name.lower() for name in sorted(names, reverse=True) if not coco.class_of(name)
        }
        return ObjectMatcher(synonyms | {name: [] for name in others.values()})

    def _add_file(self, path: Path) -> None:
        contents = read_contents(path)
        if contents.is_json:
            document = read_json(contents, without=("segmentation", "bbox"))  # most of a COCO file
        else:
            try:
                rows = read_annotations(path, role="objects", allow_empty=True, labels=True)
            except ParacapError as error:  # The reader names flags that belong to the predictions.
                fix = "name the columns image_id and objects"
                raise ParacapError(re.sub(r"\w+ one with --\w+-column", fix, str(error))) from None
            document = [{"image_id": row.name, "objects": row.text} for row in rows]
        with located(contents.name):
            self._add(document)

    def _add(self, document: Any) -> None:
        if isinstance(document, Mapping) and "annotations" in document:
            try:
                self._add_coco(document)
            except (AttributeError, KeyError, TypeError) as error:
                raise ParacapError(
                    f"this is no COCO file of instances or captions ({error!r}); each annotation needs an "
                    "image_id, and a caption or a category_id that is among the categories"
                ) from None
            return
        is_mapping = isinstance(document, Mapping) and _COLUMNS.find(list(document)) is None
        records = document if isinstance(document, list) else [document]
        for image, names in document.items() if is_mapping else map(_id_and_record, records):
            with located(f"image {quoted(image)}"):
                listings = [names]
                if isinstance(names, Mapping) and not (
                    listings := [names[key] for key in _objects_keys(names)]
                ):
                    raise ParacapError(
                        f"none of {listed(names, 12)} lists the objects; rename that key to objects"
                    )
                # AMBER keeps the answers to its questions in the same file.
                if listings not in (["yes"], ["no"]):
                    self._names.setdefault(id_as_text(image), set()).update(*map(_names_in, listings))

    def _add_coco(self, document: Mapping[str, Any]) -> None:
        categories = {
            one["id"]: normalize("NFC", one["name"]).strip() for one in document.get("categories") or ()
        }
        for image in document.get("images") or ():
            self._names.setdefault(id_as_text(image["id"]), set())  # some images hold no class
            if image.get("file_name"):
                self._id_of_file[image["file_name"]] = id_as_text(image["id"])
        for one in document["annotations"]:
            names = self._names.setdefault(image := id_as_text(one["image_id"]), set())
            if "caption" in one:
                self._captions.setdefault(image, []).append(one["caption"].strip())
            else:
                names.add(categories[one["category_id"]])
        if any("caption" not in one for one in document["annotations"]):
            self._categories.update(categories.values())


def _coco_files(path: Path) -> list[Path]:
    files = [file for file in walk(path) if _COCO_FILE.fullmatch(file.name)] if path.is_dir() else [path]
    if not files:
        raise ParacapError(f"{printable(path)} has no instances_*.json or captions_*.json; name the files")
    return files


def _id_and_record(record: Any) -> tuple[Any, Any]:
    key = _COLUMNS.id_key(list(record)) if isinstance(record, Mapping) else None
    if key is None:
        raise ParacapError(f'{quoted(record)} has no id; write {{"image_id": 1, "objects": ["dog"]}}')
    return record[key], record


def _objects_keys(record: Mapping[Any, Any]) -> list[Any]:
    return _COLUMNS.text_keys(list(record))


def _names_in(listing: Any) -> list[str]:
    """A list of names, or one text with commas; in a cell, that may be a list as Python prints it."""
    names = _SEPARATOR.split(listing) if isinstance(listing, str) else listing
    if not isinstance(names, list | tuple | set | frozenset) or not all(
        isinstance(name, str) and len(name.split()) <= _MAX_NAME_WORDS and not name.strip().isdecimal()
        for name in names
    ):
        raise ParacapError(f'{quoted(listing)} is no list of names; write one such as ["dog", "sports ball"]')
    return list(filter(None, (normalize("NFC", name).strip().strip("[]{}'\" ") for name in names)))


def matcher_of(synonyms: Synonyms) -> ObjectMatcher:
    name = "the synonyms"
    given: Any = synonyms
    if isinstance(synonyms, str | os.PathLike):
        contents = read_contents(existing(synonyms))
        name = contents.name
        if contents.is_json:
            given = read_json(contents)
        else:  # A line for each class, which comes first.
            given = [", ".join(row.names) for rows in read_tables(contents).values() for row in rows]
    with located(name):
        if isinstance(given, Mapping):
            lines = [_names_in([key]) + _names_in(others) for key, others in given.items()]
        else:
            lines = list(map(_names_in, given if isinstance(given, list) else [given]))
        classes: dict[str, list[str]] = {}
        for first, *others in filter(None, lines):
            classes.setdefault(first.lower(), []).extend(others)
        if not classes:
            raise ParacapError("there is no class; give each a line such as `couch, sofa`")
        return ObjectMatcher(classes)
