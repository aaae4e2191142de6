"""A written paragraph, with its photo and where the model looked."""

import html
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from paracap.vision.photos import photo_uri, shrunk

_SHOWN_SIDE = 480


@dataclass(frozen=True, eq=False)
class Caption:
    """The paragraph of one image with R regions. In Jupyter it draws itself."""

    sentences: list[str]
    # [sentences, R] each sentence's mean weight on each region; None for an architecture without attention
    attention: np.ndarray | None = field(default=None, repr=False)
    boxes: np.ndarray | None = field(default=None, repr=False)  # [R, 4] x1, y1, x2, y2 in pixels of `size`
    size: tuple[int, int] | None = field(default=None, repr=False)  # width, height
    # Upright and RGB, and smaller than `size` where that is large; None for an image given as features
    photo: Image.Image | None = field(default=None, repr=False)
    # [sentences, width] each sentence's topic vector; None for an architecture without topics
    topics: np.ndarray | None = field(default=None, repr=False)
    separator: str = field(default=" ", repr=False)  # between sentences; empty for a model of characters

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
