"""An image as a small picture: its photo, or else its bare boxes."""

import numpy as np
from PIL import Image, ImageDraw

from paracap.vision.photos import Photo, fitted_size, open_photo, shrunk

Size = tuple[int, int]

_PAPER, _OUTLINE = "#f7f7f5", "#7a828c"


def draw_regions(
    boxes: np.ndarray | None, size: Size | None, photo: Photo | None = None, *, side: int = 256
) -> Image.Image:
    """The photo, or without one the outlines of `boxes` [R, 4], with neither side over `side` pixels.

    `size` is the width and height of the image that the boxes lie in.
    """
    if photo is not None:
        return shrunk(open_photo(photo), side)
    if boxes is None:
        return Image.new("RGB", fitted_size(*(size or (1, 1)), side), _PAPER)
    size = frame_of(boxes, size)
    picture = Image.new("RGB", fitted_size(*size, side), _PAPER)
    pen = ImageDraw.Draw(picture)
    for box in box_shares(boxes, size) * np.tile(np.subtract(picture.size, 1), 2):
        pen.rectangle(box.round().tolist(), outline=_OUTLINE)
    return picture


def frame_of(boxes: np.ndarray, size: Size | None, photo: Image.Image | None = None) -> Size:
    """The size that the boxes are measured in. Where the features do not say, the photo's or their own."""
    right, bottom = np.ceil(np.max(boxes, axis=0)[2:]).clip(min=1)
    return size or (photo.size if photo else (int(right), int(bottom)))


def box_shares(boxes: np.ndarray, size: Size) -> np.ndarray:
    """[R, 4] left, top, right and bottom from 0 to 1, which fit the photo however it was resized."""
    corners = np.asarray(boxes, float).reshape(-1, 2, 2) / size
    return np.sort(corners, axis=1).reshape(-1, 4).clip(0, 1)


def relative_weights(attention: np.ndarray) -> np.ndarray:
    """[sentences, R] how brightly to light each region: 1 for a sentence's strongest."""
    return attention / attention.max(axis=1, keepdims=True).clip(min=1e-12)
