"""The images of a report, each with its paragraphs, its scores and its references."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from paracap.captioning.caption import Caption
from paracap.errors import ParacapError
from paracap.evaluation.labels import LABELS, PARAGRAPH_LEVEL, label_of
from paracap.evaluation.score import Scores
from paracap.metrics.repetition import Repeat, find_repeats
from paracap.reporting.regions import Size, box_shares, frame_of, relative_weights
from paracap.text.word_rules import WordRules
from paracap.vision.photos import open_photo, photo_uri, shrunk

# The gallery sorts by these and by a user's own, and by the first that is there to begin with.
SORT_KEYS = (
    *("cider", "meteor", "bleu4", "bleu1", "rouge_l"),
    *("support", "clip_score", "chair_i", "chair_recall", "cider_no_length_penalty"),
    *("sentence_cider", "coverage", "repeated_trigrams", "words"),
)
_PHOTO_SIDE = 400

log = logging.getLogger(__name__)


class Sentence(NamedTuple):
    parts: list[str]  # its text, in which every second part is an invented object
    is_least_supported: bool
    is_weak: bool
    repeat: Repeat
    weights: list[int] | None  # each box's light, from 0 to 100


class ScoredParagraph(NamedTuple):
    """One run's paragraph for one image."""

    sentences: list[Sentence]
    scores: dict[str, float]

    @classmethod
    def of(cls, caption: Caption, scores: Scores, place: int, rules: WordRules) -> "ScoredParagraph":
        repeats = find_repeats([rules.tokens(sentence) for sentence in caption.sentences])
        weights = [None] * len(repeats)
        if caption.attention is not None and caption.boxes is not None:
            weights = (100 * relative_weights(caption.attention)).round().astype(int).tolist()
        marked = _marked(caption.sentences, scores, place)
        return cls(
            [
                Sentence(*own, repeat, light)
                for own, repeat, light in zip(marked, repeats, weights, strict=True)
            ],
            {key: round(float(scores.per_image[key][place]), 3) for key in sort_keys(scores)},
        )

    @property
    def headline(self) -> dict[str, float]:
        keys = [key for key in self.scores if key in PARAGRAPH_LEVEL] or list(self.scores)
        return {
            label_of(key): self.scores[key]
            for key in (*keys[:3], "clip_score", "support")
            if key in self.scores
        }


def _marked(sentences: Sequence[str], scores: Scores, place: int) -> Iterator[tuple[list[str], bool, bool]]:
    """The metrics' marks are places in the whole paragraph."""
    text, end = scores.predictions[place], 0
    invented, weakest, weak = (
        scores.marks[key][place] if key in scores.marks else []
        for key in ("invented", "least_supported", "weak")
    )
    for sentence in sentences:
        if (start := text.find(sentence, end)) < 0:
            yield [sentence], False, False
            continue
        end = start + len(sentence)
        inner = [cut for first, last in invented if start <= first and last <= end for cut in (first, last)]
        parts = [text[first:last] for first, last in pairwise([start, *inner, end])]
        is_weakest, is_weak = (
            any(first < end and start < last for first, last in own) for own in (weakest, weak)
        )
        yield parts, is_weakest and len(sentences) > 1, is_weak


class Picture(NamedTuple):
    size: Size
    boxes: list[list[float]]  # x, y, width and height within `size`
    photo: str | None  # as an `src`

    @classmethod
    def of(cls, caption: Caption, photo: Image.Image | None) -> "Picture | None":
        small = shrunk(photo, _PHOTO_SIDE) if photo else None
        address = photo_uri(small) if small else None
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
    paragraphs: list[ScoredParagraph]  # one for each run
    references: Sequence[str]


def sort_keys(scores: Scores) -> list[str]:
    keys = (*SORT_KEYS, *(key for key in scores.per_image if key not in LABELS))
    return [key for key in keys if key in scores.per_image] or list(scores.per_image)


def ranking_scores(scores: Scores) -> np.ndarray:
    """Each image's value under the first sort key, turned so that higher is better."""
    key = sort_keys(scores)[0]
    return -scores.per_image[key] if key in scores.lower_is_better else scores.per_image[key]


def evenly_ranked(scores: np.ndarray, count: int) -> list[int]:
    """The places of `count` images at even steps from the best to the worst, so that none is hand-picked."""
    ranked = np.argsort(-scores, kind="stable")
    return ranked[np.linspace(0, len(ranked) - 1, min(count, len(ranked))).round().astype(int)].tolist()


def readable_photo(path: Path | None) -> Image.Image | None:
    """One damaged photo is named, and does not cost the whole report."""
    try:
        return None if path is None else open_photo(path)
    except ParacapError as error:
        log.warning("Skipped %s.", error)
        return None
