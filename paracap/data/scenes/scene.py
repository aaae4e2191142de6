"""A few coloured shapes on a grid of three by three: how they are drawn, and what is true of them."""

import random
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from PIL import Image, ImageDraw

from paracap.text.sentences import split_sentences
from paracap.text.words import split_words

CELL = 48
CANVAS = 3 * CELL
COLOURS = {
    "red": (215, 40, 40),
    "orange": (240, 140, 25),
    "yellow": (230, 215, 35),
    "green": (45, 170, 65),
    "blue": (40, 100, 220),
    "purple": (150, 55, 190),
}
KINDS = ("circle", "square", "triangle", "cross")
SIDES = {"small": (17, 22), "large": (33, 39)}
PLACES = (
    *("in the top left corner", "at the top", "in the top right corner"),
    *("on the left", "in the middle", "on the right"),
    *("in the bottom left corner", "at the bottom", "in the bottom right corner"),
)
COUNTS = {2: "two", 3: "three", 4: "four"}

_OPENINGS = (
    "there are {count} shapes in the picture",
    "the picture shows {count} shapes",
    "this scene has {count} shapes",
)
_STATEMENTS = (
    "a {size} {colour} {kind} is {place}",
    "a {size} {colour} {kind} sits {place}",
    "there is a {size} {colour} {kind} {place}",
)
_BACKGROUND = (246, 245, 240)
_SHIFT = 3  # Small enough that a shape stays in its cell, level with its row.
_TINT = 12


class Shape(NamedTuple):
    """What can be said of a shape, then how it is drawn."""

    size: str
    colour: str
    kind: str
    place: str
    box: tuple[int, int, int, int]
    rgb: tuple[int, ...]


@dataclass(frozen=True)
class Scene:
    """Two to four shapes, in reading order."""

    shapes: tuple[Shape, ...]

    @classmethod
    def at_random(cls, rng: random.Random) -> "Scene":
        cells = sorted(rng.sample(range(len(PLACES)), rng.choice(list(COUNTS))))
        return cls(tuple(_random_shape(cell, rng) for cell in cells))

    def draw(self) -> Image.Image:
        picture = Image.new("RGB", (CANVAS, CANVAS), _BACKGROUND)
        pen = ImageDraw.Draw(picture)
        for shape in self.shapes:
            _draw_shape(pen, shape)
        return picture

    def describe(self, rng: random.Random) -> str:
        """How many shapes there are, then each in reading order. Only the wording is left to chance."""
        sentences = [rng.choice(_OPENINGS).format(count=COUNTS[len(self.shapes)])]
        sentences += [rng.choice(_STATEMENTS).format(**shape._asdict()) for shape in self.shapes]
        return " ".join(f"{sentence.capitalize()}." for sentence in sentences)

    def check(self, text: str) -> list[bool]:
        """For each sentence, whether all that it says is true here. Any other wording counts as false."""
        true = {opening.format(count=COUNTS[len(self.shapes)]) for opening in _OPENINGS}
        true |= {
            statement.format(**shape._asdict()) for statement, shape in product(_STATEMENTS, self.shapes)
        }
        return [" ".join(split_words(sentence)) in true for sentence in split_sentences(text)]


def _random_shape(cell: int, rng: random.Random) -> Shape:
    size, colour, kind = rng.choice(list(SIDES)), rng.choice(list(COLOURS)), rng.choice(KINDS)
    side = rng.randint(*SIDES[size])
    top, left = (
        index * CELL + (CELL - side) // 2 + rng.randint(-_SHIFT, _SHIFT) for index in divmod(cell, 3)
    )
    rgb = tuple(channel + rng.randint(-_TINT, _TINT) for channel in COLOURS[colour])
    return Shape(size, colour, kind, PLACES[cell], (left, top, left + side, top + side), rgb)


def _draw_shape(pen: ImageDraw.ImageDraw, shape: Shape) -> None:
    left, top = shape.box[:2]
    right, bottom = shape.box[2] - 1, shape.box[3] - 1  # Pillow counts the last pixel in.
    third = (right - left + 1) // 3
    if shape.kind == "circle":
        pen.ellipse((left, top, right, bottom), shape.rgb)
    elif shape.kind == "square":
        pen.rectangle((left, top, right, bottom), shape.rgb)
    elif shape.kind == "triangle":
        pen.polygon([(left, bottom), (right, bottom), ((left + right) // 2, top)], shape.rgb)
    else:
        pen.rectangle((left + third, top, right - third, bottom), shape.rgb)
        pen.rectangle((left, top + third, right, bottom - third), shape.rgb)
