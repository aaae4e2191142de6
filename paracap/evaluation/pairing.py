"""Finding each prediction's references, and refusing predictions that are not those of one whole split."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

from paracap.data.readers.annotations import Annotation, texts_by_id
from paracap.data.readers.annotations.columns import names_a_side, plain_name
from paracap.data.readers.annotations.entries import row_name
from paracap.data.readers.ids import IdIndex
from paracap.data.readers.split_names import split_named
from paracap.data.store import Store
from paracap.errors import ParacapError, located
from paracap.evaluation.layout import Layout, Texts, as_store, is_same, name_of
from paracap.text.display import counted, listed, printable, quoted

EVERY_SPLIT = "all"

log = logging.getLogger(__name__)


class References:
    """The references of a file or store, by image, with the splits that it names."""

    texts_of: Callable[[str], list[str]]

    def __init__(self, name: str, contents: Store | Sequence[Annotation]) -> None:
        self.name, self.store = name, contents if isinstance(contents, Store) else None
        self.rows = [] if isinstance(contents, Store) else contents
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
    def read(cls, source: Texts, layout: Layout, by_row: bool = False) -> "References":
        name = name_of(source, "the references")
        return cls(name, as_store(source) or layout.read_references(source, name, by_row))

    @property
    def is_by_row(self) -> bool:
        """Whether they have no ids, and so belong only to the predictions that stand beside them."""
        return bool(self.rows) and self.rows[0].name == row_name(1)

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
    references = None
    if source is not None:
        references = References.read(
            source, layout, by_row=any(is_same(run, source) for run in runs.values())
        )
    predicted = {}
    for name, run in runs.items():
        shown = name_of(run, name)
        by_row = references is not None and references.is_by_row
        rows = layout.read_predictions(run, shown, by_row)
        if references and by_row:
            _check_rows(layout.read_references(run, shown, by_row), shown, references)
        if references is None:  # the first run says which images there are
            references = References(shown, as_store(run) or rows)
            references.texts_of, references.rows = lambda image: [], []
        predicted[name] = _predictions(rows, shown, references)
        if len(runs) == 1 and source is not None and is_same(run, source):
            _check_two_columns(rows[0].text_column, references)
    assert references is not None
    split = references.choose_split(split, (image for image, _ in next(iter(predicted.values()))))
    texts = [dict(pairs) for pairs in predicted.values()]
    for name, pairs in predicted.items():
        _check_ids(name_of(runs[name], name), [image for image, _ in pairs], references, split, subset)
    ids = [image for image in references.splits[split] if all(image in run for run in texts)]
    if not ids:
        raise ParacapError(f"no image is in all of {listed(runs)}; compare runs on the same images")
    return Pairing(references, split, ids, [[run[image] for image in ids] for run in texts])


def _check_two_columns(predicted: Any, references: References) -> None:
    if names_a_side(predicted) and predicted == references.rows[0].text_column:
        raise ParacapError(
            f"{references.name}: the column {quoted(predicted)} would be scored against itself; "
            "name the other side's with --text-column or --reference-text-column"
        )


def _check_rows(rows: Sequence[Annotation], name: str, references: References) -> None:
    if texts_by_id(rows) != texts_by_id(references.rows):
        raise ParacapError(
            f"{name} has no ids, and its rows' references are not those of {references.name}; "
            "give both files a column image_id"
        )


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
    sides = {"--text-column": rows, "--reference-text-column": references.rows}
    doubts = [(flag, row) for flag, side in sides.items() for row in side if row.rival_column is not None]
    if not doubts:
        return
    copies = [
        plain_name(row.text) in map(plain_name, references.texts_of(image))
        for row, image in zip(rows, ids, strict=True)
        if image
    ]
    if 2 * sum(copies) > len(copies):
        flag, row = doubts[0]
        raise ParacapError(
            f"the predictions repeat the references, and {quoted(row.text_column)} may be the wrong column: "
            f"{quoted(row.rival_column)} holds text too; name the right one with {flag}"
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
