"""The images of a report, each with its paragraphs, its scores and its references."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from paracap.errors import ParacapError
from paracap.evaluation.labels import LABELS, PARAGRAPH_LEVEL
from paracap.metrics.repetition import Repeat, find_repeats
from paracap.reporting.caption import Caption
from paracap.reporting.regions import Size, box_shares, frame_of, photo_address, relative_weights
from paracap.text.tokenizer import tokenize
from paracap.vision.photos import open_photo, shrunk

# The gallery sorts by these, and by the first that is there to begin with.
SORT_KEYS = (
    *("cider", "meteor", "bleu4", "bleu1", "rouge_l"),
    *("sentence_cider", "coverage", "repeated_trigrams", "words"),
)
_PHOTO_SIDE = 400

log = logging.getLogger(__name__)


class Sentence(NamedTuple):
    text: str
    repeat: Repeat
    weights: list[int] | None  # each box's light, from 0 to 100


class Written(NamedTuple):
    """One run's paragraph for one image."""

    sentences: list[Sentence]
    scores: dict[str, float]

    @classmethod
    def of(cls, caption: Caption, scores: dict[str, float]) -> "Written":
        repeats = find_repeats([tokenize(sentence) for sentence in caption.sentences])
        weights = [None] * len(repeats)
        if caption.attention is not None and caption.boxes is not None:
            weights = (100 * relative_weights(caption.attention)).round().astype(int).tolist()
        return cls([Sentence(*one) for one in zip(caption.sentences, repeats, weights, strict=True)], scores)

    @property
    def headline(self) -> dict[str, float]:
        keys = [key for key in self.scores if key in PARAGRAPH_LEVEL] or list(self.scores)
        return {LABELS[key]: self.scores[key] for key in keys[:3]}


class Picture(NamedTuple):
    size: Size
    boxes: list[list[float]]  # x, y, width and height within `size`
    photo: str | None  # as an `src`

    @classmethod
    def of(cls, caption: Caption, photo: Image.Image | None) -> "Picture | None":
        small = shrunk(photo, _PHOTO_SIDE) if photo else None
        address = photo_address(small) if small else None
        if caption.boxes is None:
            return None if small is None else cls(small.size, [], address)
        frame = frame_of(caption.boxes, caption.size, photo)
        size = small.size if small else frame
        boxes = box_shares(caption.boxes, frame) * np.tile(size, 2)
        boxes[:, 2:] -= boxes[:, :2]
        return cls(size, boxes.round(1).tolist(), address)


@dataclass(frozen=True)
class Card:
    image_id: str
    picture: Picture | None
    paragraphs: list[Written]  # one for each run
    references: Sequence[str]


def sort_keys(per_image: Mapping[str, np.ndarray]) -> list[str]:
    return [key for key in SORT_KEYS if key in per_image]


def spread_over(scores: np.ndarray, count: int) -> list[int]:
    """The places of `count` images at even steps from the best to the worst, so that none is hand-picked."""
    ranked = np.argsort(-scores, kind="stable")
    return ranked[np.linspace(0, len(ranked) - 1, min(count, len(ranked))).round().astype(int)].tolist()


def readable_photo(path: Path | None) -> Image.Image | None:
    """One damaged photo is named, and does not cost the whole report."""
    try:
        return None if path is None else open_photo(path)
    except ParacapError as error:
        log.warning("Passed over %s.", error)
        return None
