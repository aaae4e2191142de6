"""Blind sheets for the Turing test of the CAE-LSTM paper's section 4.2, "Human Evaluation"."""

import hashlib
import json
import logging
import os
import random
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated

from paracap.atomic import replacing_files
from paracap.bounds import Count, Limit, require
from paracap.data.readers.formats.paths import PathLike
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.evaluation.compare import named_runs
from paracap.evaluation.layout import Layout, Texts
from paracap.evaluation.pairing import pair
from paracap.evaluation.rating.key import ANSWER, HUMAN, IMAGE, ITEM, PARAGRAPH, Item, Key
from paracap.evaluation.rating.uniform_style import in_one_style
from paracap.text.display import counted, listed, printable
from paracap.text.spreadsheets import as_csv

SAMPLE = 1000  # the paper's
# Without digits and vowels, a spreadsheet takes no code for a number, a date or a word.
_CODE_LETTERS, _CODE_LENGTH = "bcdfghjkmnpqrstvwxz", 10

log = logging.getLogger(__name__)


def export_rating(
    runs: Mapping[str, Texts] | Sequence[Texts] | PathLike,
    references: Texts,
    out: PathLike,
    *,
    raters: int | None = None,
    sample: int = SAMPLE,
    seed: int = 0,
    split: str | None = None,
    subset: bool = False,
    **layout: str | None,
) -> list[Path]:
    """Write a sheet for each rater into `out/sheets`, and the key to `out/key.json`. Return the sheets.

    A sheet has every image once, and the sources take turns from one sheet to the next.

    Args:
        runs: The predictions of one or more runs, in any form that `score` takes.
        references: A file or store. Each image's first reference is its human paragraph.
        out: A folder that holds no earlier study, for `sheets/` and `key.json`.
        raters: The default is one for each run and one more, so that every paragraph is rated once.
        sample: The most images to draw.
        seed: The seed of the draw and the shuffling.
        split: The references' split, or `all`. By default, the one that holds the predicted images.
        subset: Allow missing and extra images, and take those in common.
        layout: Column names and the encoding. See `Layout`.
    """
    require(Count, sample=sample)
    require(Annotated[Count, Limit(1_000)], raters=raters)
    folder = Path(out).expanduser()
    _require_unused(folder)
    named = _named(runs)
    pairing = pair(named, references, Layout(**layout), split, subset)
    drawn = random.Random(seed).sample(range(len(pairing.ids)), min(sample, len(pairing.ids)))
    ids = [pairing.ids[index] for index in drawn]
    texts = {HUMAN: [pairing.references.texts_of(image)[0] for image in ids]}
    texts |= {name: [run[index] for index in drawn] for name, run in zip(named, pairing.runs, strict=True)}

    raters = raters or len(texts)
    require(Annotated[int, Limit(500_000)], **{"raters times sample": raters * len(ids)})
    key = _assign_to_raters(_by_image(ids, in_one_style(texts)), list(texts), raters, seed)
    sheets = [Path("sheets", f"rater-{number}.csv") for number in range(1, raters + 1)]
    photos = pairing.references.photo_names()
    with replacing_files(folder) as partial:
        key.write(partial / "key.json")
        (partial / "sheets").mkdir()
        for number, items in groupby(key.items.items(), lambda pair: pair[1].sheet):
            _write_sheet(partial / sheets[number - 1], dict(items), photos)
    return [folder / sheet for sheet in sheets]


def _require_unused(folder: Path) -> None:
    """Stricter than for other outputs: not even an earlier study is replaced."""
    for path in (folder, folder / "sheets"):
        if path.exists() and not path.is_dir():
            raise ParacapError(f"{printable(path)} is a file; name a folder with --out")
    if (folder / "key.json").exists() or any((folder / "sheets").glob("*")):
        raise ParacapError(
            f"{printable(folder)} already holds sheets or their key, and they may have been filled; "
            "name another --out"
        )


def _named(runs: Mapping[str, Texts] | Sequence[Texts] | PathLike) -> dict[str, Texts]:
    several = [runs] if isinstance(runs, str | os.PathLike | Store) else runs
    if not several:
        raise ParacapError("there is nothing to rate; name one or more files of predictions")
    named = named_runs(several)
    if any(str(name).casefold() == HUMAN for name in named):
        raise ParacapError(f"{HUMAN!r} is what the references are called; give that run other --names")
    return {str(name): run for name, run in named.items()}


def _by_image(ids: Sequence[str], texts: Mapping[str, Sequence[str]]) -> dict[str, tuple[str, ...]]:
    """Each image's paragraphs, in the order of the sources. An empty cell would give a system away."""
    paragraphs = dict(zip(ids, zip(*texts.values(), strict=True), strict=True))
    empty = [image for image, own in paragraphs.items() if not all(own)]
    if len(empty) == len(ids):
        raise ParacapError("every image has an empty paragraph in some run; check the predictions")
    if empty:
        log.warning("Left out %s with an empty paragraph: %s.", counted(len(empty), "image"), listed(empty))
    return {image: own for image, own in paragraphs.items() if all(own)}


def _assign_to_raters(
    paragraphs: Mapping[str, Sequence[str]], sources: list[str], raters: int, seed: int
) -> Key:
    """A Latin square over shuffled images, with each sheet then shuffled again."""
    # Seeded by the texts too, so two studies share no codes, and the seed alone does not reveal the key.
    study = hashlib.sha256(json.dumps([paragraphs, sources, raters, seed]).encode()).hexdigest()
    generator = random.Random(study)
    images = generator.sample(list(paragraphs), len(paragraphs))
    items: dict[str, Item] = {}
    for rater in range(raters):
        for index in generator.sample(range(len(images)), len(images)):
            image, turn = images[index], (index + rater) % len(sources)
            while (code := "".join(generator.choices(_CODE_LETTERS, k=_CODE_LENGTH))) in items:
                pass
            items[code] = Item(rater + 1, image, sources[turn], paragraphs[image][turn])
    return Key(study[:8], sources, items)


def _write_sheet(path: Path, items: Mapping[str, Item], photos: Mapping[str, str]) -> None:
    columns = {
        f"\ufeff{ITEM}": list(items),  # Excel reads UTF-8 only after this mark.
        IMAGE: [photos.get(item.image_id, item.image_id) for item in items.values()],
        PARAGRAPH: [item.paragraph for item in items.values()],
        ANSWER: [""] * len(items),
    }
    path.write_bytes(as_csv(columns))
