"""Where each sentence looked (Bypass, Fig. 4)."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from paracap.captioning.caption import Caption
from paracap.errors import ParacapError
from paracap.reporting.figures import AS_TYPED, Plot, grid_shape
from paracap.reporting.regions import box_shares, draw_regions, frame_of, relative_weights
from paracap.text.display import printable
from paracap.vision.photos import Photo, open_photo

# The picture is multiplied by a colour between these two, from no attention to the most.
ON_PHOTO = ((70, 70, 78), (255, 255, 255))
ON_BOXES = ((255, 255, 255), (255, 190, 110))
OUTLINE = "#ff8a00"

_SIDE = 480
_MAX_COLUMNS, _LINE_LETTERS = 4, 34
_PANEL, _GAP, _LINE = 2.6, 0.16, 0.17  # inches


def plot_attention(caption: Caption, photo: Photo | None = None) -> Figure:
    """A panel for each sentence, with the regions lit by their share of its attention.

    They lie on `photo`, or on the caption's own, or else are drawn as bare boxes.
    """
    if caption.attention is None:
        raise ParacapError("this architecture has no attention to plot; use one such as bypass or cae_lstm")
    if caption.boxes is None:
        raise ParacapError("these regions have no boxes to light; use features that come with their boxes")
    shown = caption.photo if photo is None else open_photo(photo)
    picture = draw_regions(caption.boxes, caption.size, shown, side=_SIDE)
    boxes = box_shares(caption.boxes, frame_of(caption.boxes, caption.size, shown)) * np.tile(picture.size, 2)
    texts = [
        textwrap.wrap(f"{number}. {printable(sentence)}", _LINE_LETTERS)
        for number, sentence in enumerate(caption.sentences, start=1)
    ]
    figure, made = _panels(len(texts), picture.height / picture.width, max(map(len, texts)))
    for axes, lines, weights in zip(made, texts, relative_weights(caption.attention), strict=True):
        lit = _lit(picture, boxes, weights, ON_BOXES if shown is None else ON_PHOTO)
        axes.imshow(lit, extent=(0, picture.width, picture.height, 0))
        for (left, top, right, bottom), weight in zip(boxes, weights, strict=True):
            outline = Rectangle((left, top), right - left, bottom - top, fill=False, linewidth=1.8)
            outline.set_edgecolor((OUTLINE, float(weight) ** 2))
            axes.add_patch(outline)
        axes.set_axis_off()
        axes.annotate(
            "\n".join(lines),
            (0, 0),
            (0, -4),
            xycoords="axes fraction",
            textcoords="offset points",
            va="top",
            fontsize=9.5,
            **AS_TYPED,
        )
    return figure


def _panels(count: int, aspect: float, lines: int) -> tuple[Figure, list[Axes]]:
    """Placed by hand, since matplotlib's layout cuts off the text under a picture of fixed shape."""
    rows, columns = grid_shape(count, _MAX_COLUMNS)
    tall = _PANEL * min(aspect, 1.3)
    across, down = _PANEL + _GAP, tall + lines * _LINE + _GAP
    width, height = columns * across + _GAP, rows * down + _GAP
    figure = Plot(figsize=(width, height))
    figure.set_layout_engine("none")
    made = []
    for number in range(count):
        row, column = divmod(number, columns)
        left, bottom = _GAP + column * across, height - _GAP - row * down - tall
        place = (left / width, bottom / height, _PANEL / width, tall / height)
        made.append(figure.add_axes(place, anchor="SW"))
    return figure, made


def _lit(
    picture: Image.Image, boxes: np.ndarray, weights: np.ndarray, colours: tuple[tuple[int, ...], ...]
) -> np.ndarray:
    """Where boxes overlap, the strongest counts, so that a crowd of weak ones does not outshine it."""
    light = np.zeros((picture.height, picture.width, 1))
    for region in weights.argsort():
        left, top, right, bottom = boxes[region].round().astype(int)
        light[top:bottom, left:right] = weights[region]
    least, most = np.array(colours) / 255
    return (np.asarray(picture) * (least + light * (most - least))).round().astype(np.uint8)
