"""What is known about one image."""

from typing import NamedTuple

import numpy as np

SPLITS = ("train", "val", "test")


class ImageRegions(NamedTuple):
    """The R regions of an image."""

    features: np.ndarray  # [R, D] float32
    boxes: np.ndarray | None = None  # [R, 4] float32: x1, y1, x2, y2 in pixels
    size: tuple[int, int] | None = None  # width, height
    scores: np.ndarray | None = None  # [R] float32: the detector's confidence


class NamedRegions(NamedTuple):
    """Regions as a source hands them over."""

    name: str  # the image, as the source spells it
    regions: ImageRegions
    place: str  # the file and line, for messages


class Paragraph(NamedTuple):
    """A whole paragraph; no cap has been applied."""

    text: str  # as typed
    sentences: list[list[str]]  # the words of each sentence
    tags: list[list[str]]  # one of `TAGS` for each word
