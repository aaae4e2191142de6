"""Putting each image in one split: as files or a column say, or by a seeded draw."""

import hashlib
import logging
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from paracap.data.readers.annotations import Annotation
from paracap.data.readers.catalogue import Catalogue
from paracap.data.readers.split_files import Assignment
from paracap.data.readers.split_names import split_named
from paracap.data.records import SPLITS
from paracap.errors import ParacapError, located
from paracap.text.display import counted, listed, quoted

_MAX_SHOWN = 5

log = logging.getLogger(__name__)


def splits_from_files(assignments: Sequence[Assignment], catalogue: Catalogue) -> dict[str, str]:
    """The split of each image that the files name. Warns of images that only one side has."""
    known: list[Assignment] = []
    unknown: list[Assignment] = []
    for assignment in assignments:
        with located(assignment.place):
            image_id = catalogue.find(assignment.image)
        if image_id is None:
            unknown.append(assignment)
        else:
            known.append(assignment._replace(image=image_id))
    extra_ids = [assignment.image for assignment in unknown]
    if not known:
        raise ParacapError(
            f"the split files name none of the annotated images: they have {listed(extra_ids, 3) or 'none'}, "
            f"the annotations {listed(catalogue.ids, 3)}; check --splits and --id-column"
        )
    split_of = _one_split_each(known)
    if unknown:
        log.warning(
            "Left out %s in the split files without a paragraph: %s (the first is at %s).",
            *(counted(len(unknown), "id"), listed(extra_ids), unknown[0].place),
        )
    named = {assignment.image for assignment in known}
    if unsplit := [image_id for image_id in catalogue.ids if image_id not in named]:
        log.warning(
            "Left out %s that no split file names: %s.", counted(len(unsplit), "image"), listed(unsplit)
        )
    return split_of


def splits_from_column(annotations: Sequence[Annotation]) -> dict[str, str]:
    assignments = [Assignment(row.place, row.id, row.split) for row in annotations if row.split]
    named = {assignment.image for assignment in assignments}
    for row in annotations:
        if row.id not in named:
            raise ParacapError(
                f"{row.place}: image {quoted(row.id)} has no split, though others do; "
                "fill it in, or pass --splits"
            )
    return _one_split_each(assignments)


def check_fractions(val_fraction: float, test_fraction: float) -> None:
    if not (val_fraction >= 0 and test_fraction >= 0 and val_fraction + test_fraction <= 1):
        raise ParacapError(
            f"--val-fraction {val_fraction:g} and --test-fraction {test_fraction:g} are no shares; "
            "give two numbers from 0 that add up to at most 1"
        )


def draw_splits(ids: Collection[str], seed: int, val_fraction: float, test_fraction: float) -> dict[str, str]:
    """The draw depends on the seed and the ids, but not on their order or on any library's version."""
    drawn = sorted(ids, key=lambda image_id: hashlib.sha256(f"{seed}:{image_id!a}".encode()).digest())
    spare = len(drawn) - (val_fraction + test_fraction < 1)  # Training keeps one, if it is to have any.
    val = min(spare, max(round(len(drawn) * val_fraction), int(val_fraction > 0)))
    test = min(spare - val, max(round(len(drawn) * test_fraction), int(test_fraction > 0)))
    train = len(drawn) - val - test
    log.warning(
        "No splits were given, so they are drawn at random with seed %d: %d train, %d val, %d test.",
        *(seed, train, val, test),
    )
    return dict(zip(drawn, ["val"] * val + ["test"] * test + ["train"] * train, strict=True))


def _one_split_each(assignments: Iterable[Assignment]) -> dict[str, str]:
    """Images of a split other than the three are left out, and counted."""
    first: dict[str, Assignment] = {}
    for place, image_id, name in assignments:
        split = split_named(name) or quoted(name)
        earlier = first.setdefault(image_id, Assignment(place, image_id, split))
        if earlier.split != split:
            raise ParacapError(
                f"image {quoted(image_id)} is in two splits, {earlier.split} ({earlier.place}) "
                f"and {split} ({place}); keep it in one"
            )
    others = [one for one in first.values() if one.split not in SPLITS]
    if len(others) == len(first):
        raise ParacapError(f"{others[0].place}: {others[0].split} is not a split; write train, val or test")
    if others:
        counts = Counter(one.split for one in others).most_common(_MAX_SHOWN)
        log.warning(
            "Left out %s of splits other than train, val and test: %s (the first is at %s).",
            counted(len(others), "image"),
            ", ".join(f"{count:,} of {split}" for split, count in counts),
            others[0].place,
        )
    return {image_id: one.split for image_id, one in first.items() if one.split in SPLITS}
