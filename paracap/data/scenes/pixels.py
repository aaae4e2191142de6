"""A toy detector for the drawn scenes. It sees a picture and nothing else."""

import colorsys

import numpy as np
from PIL import Image

from paracap.data.records import ImageRegions
from paracap.errors import ParacapError

_CONTRAST = 40
_HUE_BINS = 12
_OUTLINE_SIDE = 4
_MAX_BLOBS = 4


def find_regions(picture: Image.Image) -> ImageRegions:
    """One region for each blob that stands out from the corner's colour.

    Its 44 values are a thumbnail of its outline (16), its hue (12), its size (2), where it lies (6), and how
    many blobs come before and after it in reading order (8).
    """
    pixels = np.asarray(picture.convert("RGB"), dtype=np.int16)
    ink = np.abs(pixels - pixels[0, 0]).max(axis=2) > _CONTRAST
    boxes = _blob_boxes(ink)
    if not boxes:
        raise ParacapError("nothing stands out from the picture's background; draw a shape on it")
    width, height = picture.size
    features = []
    for rank, (left, top, right, bottom) in enumerate(boxes):
        mask = ink[top:bottom, left:right]
        hue = colorsys.rgb_to_hsv(*pixels[top:bottom, left:right][mask].mean(axis=0))[0]
        outline = Image.fromarray(mask.astype(np.float32)).resize((_OUTLINE_SIDE,) * 2, Image.Resampling.BOX)
        bins = [
            _soft_bins(hue * _HUE_BINS, _HUE_BINS, wrap=True),
            _soft_bins(9 * (right - left) / width - 1.25, 2),
            _soft_bins(3 * (left + right) / (2 * width) - 0.5, 3),
            _soft_bins(3 * (top + bottom) / (2 * height) - 0.5, 3),
            _soft_bins(rank, _MAX_BLOBS),
            _soft_bins(len(boxes) - 1 - rank, _MAX_BLOBS),
        ]
        # Each part is scaled to a spread of about one, which small models learn from fastest.
        features.append(
            np.concatenate(
                [2 * (np.asarray(outline).ravel() - 0.7), *(3 * (part - part.mean()) for part in bins)]
            )
        )
    return ImageRegions(np.array(features, np.float32), np.array(boxes, np.float32), (width, height))


def _blob_boxes(ink: np.ndarray) -> list[tuple[int, int, int, int]]:
    """Cut at blank rows, then at blank columns, as a page is cut into lines and words."""
    boxes = []
    for top, bottom in _runs(ink.sum(axis=1) > 0):
        for left, right in _runs(ink[top:bottom].sum(axis=0) > 0):
            rows = np.flatnonzero(ink[top:bottom, left:right].any(axis=1))
            boxes.append((left, top + rows[0], right, top + rows[-1] + 1))
    return boxes


def _runs(flags: np.ndarray) -> np.ndarray:
    """The start and end of each run of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _soft_bins(position: float, bins: int, wrap: bool = False) -> np.ndarray:
    """A weight of one, shared between the two bins nearest to a position."""
    distance = np.abs(np.arange(bins) - (position if wrap else min(max(position, 0), bins - 1)))
    return np.maximum(0, 1 - (np.minimum(distance, bins - distance) if wrap else distance))
