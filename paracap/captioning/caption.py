"""A written paragraph, with its photo and where the model looked."""

import html
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
from PIL import Image

from paracap.text.sentences import sentence_spans
from paracap.vision.photos import photo_uri, shrunk

_SHOWN_SIDE = 480


class Sentence(str):
    support: Any = None  # from 0 to 1, where it was checked


@dataclass(frozen=True, eq=False)
class Caption:
    """The paragraph of one image with R regions. In Jupyter it draws itself."""

    sentences: list[Any]  # strings, each with its `support`
    # [sentences, R] each sentence's mean weight on each region; None for an architecture without attention
    attention: np.ndarray | None = field(default=None, repr=False)
    boxes: np.ndarray | None = field(default=None, repr=False)  # [R, 4] x1, y1, x2, y2 in pixels of `size`
    size: tuple[int, int] | None = field(default=None, repr=False)  # width, height
    # Upright and RGB, and smaller than `size` where that is large; None for an image given as features
    photo: Image.Image | None = field(default=None, repr=False)
    # [sentences, width] each sentence's topic vector; None for an architecture without topics
    topics: np.ndarray | None = field(default=None, repr=False)
    separator: str = field(default=" ", repr=False)  # between sentences; empty for a model of characters
    support: list[float] | None = None  # of each sentence, from 0 to 1; None if they were not checked

    def __post_init__(self) -> None:
        object.__setattr__(self, "sentences", list(map(Sentence, self.sentences)))
        for sentence, support in zip(self.sentences, self.support or (), strict=False):
            sentence.support = support

    def part(self, places: Iterable[int]) -> "Caption":
        """With only these sentences."""
        kept = list(places)
        return replace(
            self,
            sentences=[self.sentences[place] for place in kept],
            support=self.support and [self.support[place] for place in kept],
            attention=None if self.attention is None else self.attention[kept],
            topics=None if self.topics is None else self.topics[kept],
        )

    def with_sentence(self, place: int, sentence: str, support: float) -> "Caption":
        """In place of another, or after the last."""
        sentences, values = list(self.sentences), list(self.support or ())
        sentences[place : place + 1], values[place : place + 1] = [sentence], [support]
        return replace(self, sentences=sentences, support=values)

    @property
    def supported(self) -> list[tuple[str, float]]:
        """Each sentence with its support, if they were checked."""
        return list(zip(map(str, self.sentences), self.support or (), strict=False))

    @property
    def text(self) -> str:
        return self.separator.join(self.sentences)

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        paragraph = f"<p>{html.escape(self.text)}</p>"
        if self.photo is None:
            return paragraph
        picture = f'<img alt="" src="{photo_uri(shrunk(self.photo, _SHOWN_SIDE))}">'
        return f'<div style="max-width:{_SHOWN_SIDE}px">{picture}{paragraph}</div>'


def sentences_of(text: str) -> list[str]:
    """Cut only at spaces, so that they join to the very text."""
    cuts = [0, *(start for start, _ in sentence_spans(text) if start and text[start - 1] == " "), len(text)]
    return [text[start:end].strip() for start, end in pairwise(cuts)]
