"""A written paragraph, with where the model looked."""

import html
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Caption:
    """The paragraph of one image with R regions."""

    sentences: list[str]
    # [sentences, R] each sentence's mean weight on each region; None for an architecture without attention
    attention: np.ndarray | None = field(default=None, repr=False)
    boxes: np.ndarray | None = field(default=None, repr=False)  # [R, 4] x1, y1, x2, y2 in pixels
    size: tuple[int, int] | None = field(default=None, repr=False)  # width, height

    @property
    def text(self) -> str:
        return " ".join(self.sentences)

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self.text)}</p>"
