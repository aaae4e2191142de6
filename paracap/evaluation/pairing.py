"""Finding each prediction's references, and refusing predictions that are not those of one whole split."""

import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

from paracap.data.readers.annotations import Annotation, parse_annotations, read_annotations, texts_by_id
from paracap.data.readers.annotations.columns import plain_name
from paracap.data.readers.formats.paths import PathLike
from paracap.data.readers.ids import IdIndex
from paracap.data.readers.split_names import split_named
from paracap.data.store import Store
from paracap.errors import ParacapError, located
from paracap.text.display import counted, listed, printable, quoted

Texts = PathLike | Store | Mapping[Any, Any] | Iterable[Any]
"""A file or folder, a store, or the lists and dicts that a JSON file would hold."""

EVERY_SPLIT = "all"

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How to read files whose layout cannot be detected.

    Args:
        id_column: The predictions' column of image ids, where it cannot be detected.
        text_column: The predictions' column of text.
        reference_id_column: The references' column of image ids.
        reference_text_column: The references' column of text.
        encoding: The files' encoding, such as cp1252.
    """

    id_column: str | None = None
    text_column: str | None = None
    reference_id_column: str | None = None
    reference_text_column: str | None = None
    encoding: str | None = None

    def read_predictions(self, source: Texts, name: str) -> list[Annotation]:
        if store := as_store(source):
            texts = {image: store.texts(image)[0] for ids in store.splits.values() for image in ids}
            return parse_annotations(texts, name, role="predictions", allow_empty=True)
        columns = {"id_column": self.id_column, "text_column": self.text_column}
        return self._read(source, name, role="predictions", allow_empty=True, **columns)

    def read_references(self, source: Texts, name: str) -> list[Annotation]:
        columns = {"id_column": self.reference_id_column, "text_column": self.reference_text_column}
        try:
            return self._read(source, name, role="references", **columns)
        except ParacapError as error:
            # The reader names the flags that here belong to the predictions.
            raise ParacapError(re.sub("--(id|text)-column", r"--reference-\1-column", str(error))) from None

    def _read(self, source: Texts, name: str, **options: Any) -> list[Annotation]:
        if isinstance(source, str | os.PathLike):
            return read_annotations(source, encoding=self.encoding, **options)
        return parse_annotations(source, name, **options)


class References:
    """The references of a file or store, by image, with the splits that it names."""

    texts_of: Callable[[str], list[str]]

    def __init__(self, name: str, contents: Store | Sequence[Annotation]) -> None:
        self.name, self.store = name, contents if isinstance(contents, Store) else None
        self._id_of_file: dict[str, str] = {}
        if isinstance(contents, Store):
            images = [image for ids in contents.splits.values() for image in ids]
            self.splits, self.texts_of = contents.splits | {EVERY_SPLIT: images}, contents.texts
        else:
            texts = texts_by_id(contents)
            self.splits = _named_splits(contents) | {EVERY_SPLIT: list(texts)}
            self.texts_of = texts.__getitem__
            self._id_of_file = {
                file: row.id for row in contents for file in (*row.views[::-1], row.file) if file
            }
        self._ids = frozenset(self.splits[EVERY_SPLIT])

    @classmethod
    def read(cls, source: Texts, layout: Layout) -> "References":
        name = name_of(source, "the references")
        return cls(name, as_store(source) or layout.read_references(source, name))

    def find(self, spelling: str) -> str | None:
        """Return the id that a number or a file name stands for, or None."""
        if spelling in self._ids:
            return spelling
        return self._id_index.find(spelling) or self._id_of_file.get(self._file_index.find(spelling) or "")

    def find_by_file(self, file: str) -> str | None:
        """Unlike `find`, this goes by the references' own file names wherever they have any."""
        if not self._id_of_file:
            return self.find(file)
        return self._id_of_file.get(file if file in self._id_of_file else self._file_index.find(file) or "")

    def photo_names(self) -> dict[str, str]:
        """By id, where the references name the photos' files."""
        return {image: file for file, image in self._id_of_file.items()}

    @cached_property
    def _id_index(self) -> IdIndex:
        return IdIndex(self.splits[EVERY_SPLIT])

    @cached_property
    def _file_index(self) -> IdIndex:
        return IdIndex(self._id_of_file)

    def choose_split(self, asked: str | None, predicted: Iterable[str]) -> str:
        """Return the split asked for, or else the one that holds most of the predicted images."""
        if asked is not None:
            split = asked if asked in self.splits else split_named(asked)
            if split not in self.splits:
                raise ParacapError(
                    f"{self.name} has no split {quoted(asked)}; choose among {listed(self.splits)}"
                )
            return split
        known = self._ids.intersection(predicted)
        held = {
            split: len(known.intersection(ids)) for split, ids in self.splits.items() if split != EVERY_SPLIT
        }
        best = max(held, key=held.__getitem__, default=EVERY_SPLIT)
        spans_every_split = known == self._ids and held.get(best) != len(known)
        return best if held.get(best) and not spans_every_split else EVERY_SPLIT


@dataclass(frozen=True)
class Pairing:
    """The images to score, in the references' order, and each run's text for them."""

    references: References
    split: str
    ids: list[str]
    runs: list[list[str]]

    def without(self, images: Set[str]) -> "Pairing":
        kept = [image not in images for image in self.ids]
        runs = [[*compress(run, kept)] for run in self.runs]
        return replace(self, ids=[*compress(self.ids, kept)], runs=runs)


def pair(
    runs: Mapping[str, Texts], source: Texts | None, layout: Layout, split: str | None, subset: bool
) -> Pairing:
    """Match named runs with one split of the references. `subset` keeps the images that all of them have."""
    references = None if source is None else References.read(source, layout)
    predicted = {}
    for name, run in runs.items():
        shown = name_of(run, name)
        rows = layout.read_predictions(run, shown)
        if references is None:  # the first run says which images there are
            references = References(shown, as_store(run) or rows)
            references.texts_of = lambda image: []
        predicted[name] = _predictions(rows, shown, references)
    assert references is not None
    split = references.choose_split(split, (image for image, _ in next(iter(predicted.values()))))
    texts = [dict(pairs) for pairs in predicted.values()]
    for name, pairs in predicted.items():
        _check_ids(name_of(runs[name], name), [image for image, _ in pairs], references, split, subset)
    ids = [image for image in references.splits[split] if all(image in run for run in texts)]
    if not ids:
        raise ParacapError(f"no image is in all of {listed(runs)}; compare runs on the same images")
    return Pairing(references, split, ids, [[run[image] for image in ids] for run in texts])


def name_of(source: Texts, otherwise: str) -> str:
    """A source's path for messages, or `otherwise` if it has none."""
    path = source.path if isinstance(source, Store) else source
    return printable(os.fspath(path)) if isinstance(path, str | os.PathLike) else otherwise


def as_store(source: Texts) -> Store | None:
    if isinstance(source, str | os.PathLike) and Store.is_store(source):
        return Store(source)
    return source if isinstance(source, Store) else None


def _predictions(annotations: list[Annotation], name: str, references: References) -> list[tuple[str, str]]:
    """Return (id, text) rows. An id that the references lack stays as it is spelt."""
    if empty := [row.name for row in annotations if not row.text.strip()]:
        log.warning("%s: %s will score 0: %s.", name, counted(len(empty), "empty paragraph"), listed(empty))
    with located(name):
        ids = [references.find(row.name) for row in annotations]
        _check_id_column(annotations, ids, references)
        _check_text_column(annotations, ids, references)
    return [(image or row.name, row.text) for image, row in zip(ids, annotations, strict=True)]


def _check_id_column(rows: Sequence[Annotation], ids: Sequence[str | None], references: References) -> None:
    """Some programs number their results from 1, beside the photos' names."""
    try:
        by_file = [references.find_by_file(row.file) if row.file else None for row in rows]
    except ParacapError:  # The files do not tell the images apart.
        return
    if not (all(by_file) and len(set(by_file)) == len(rows)) and any(ids):
        return
    for row, by_id, image in zip(rows, ids, by_file, strict=True):
        if image and image != by_id:
            raise ParacapError(
                f"the id {quoted(row.name)} stands beside the file {quoted(row.file)}, which is the image "
                f"{quoted(image)} of {references.name}; pass "
                f"--id-column {printable(row.file_column)} to go by the files, or name the ids' column"
            )


def _check_text_column(rows: Sequence[Annotation], ids: Sequence[str | None], references: References) -> None:
    """A table of results often holds the references too, and a name such as `caption` may be either."""
    rival = next((row.rival_column for row in rows if row.rival_column is not None), None)
    if rival is None:
        return
    copies = [
        plain_name(row.text) in map(plain_name, references.texts_of(image))
        for row, image in zip(rows, ids, strict=True)
        if image
    ]
    if 2 * sum(copies) > len(copies):
        raise ParacapError(
            f"the column that was read repeats the references, and {quoted(rival)} holds text too; "
            "name the predictions' column with --text-column"
        )


def _named_splits(annotations: Iterable[Annotation]) -> dict[str, list[str]]:
    splits: dict[str, dict[str, None]] = {}
    for row in annotations:
        if row.split:
            splits.setdefault(split_named(row.split) or row.split, {})[row.id] = None
    return {split: list(ids) for split, ids in splits.items()}


def _check_ids(name: str, ids: Sequence[str], references: References, split: str, subset: bool) -> None:
    times, wanted = Counter(ids), dict.fromkeys(references.splits[split])
    faults = {
        "missing": [image for image in wanted if image not in times],
        "extra": [image for image in times if image not in wanted],
        "repeated": [image for image in times if times[image] > 1],
    }
    if not any(faults.values()):
        return
    where = references.name if split == EVERY_SPLIT else f"the {printable(split)} split of {references.name}"
    counts = ", ".join(
        f"{len(found):,} {fault}" + (f" ({listed(found, most=3)})" if found else "")
        for fault, found in faults.items()
    )
    mismatch = f"the ids in {name} do not match the {counted(len(wanted), 'image')} of {where}: {counts}"
    if faults["repeated"]:
        raise ParacapError(f"{mismatch}; keep one whole paragraph for each image")
    if len(faults["missing"]) == len(wanted):
        raise ParacapError(f"{mismatch}; no id is in both, so check that they are of the same split")
    if not subset:
        raise ParacapError(f"{mismatch}; check the split, or pass --subset to score only the images in both")
    log.warning("Scoring a subset, since %s.", mismatch)
