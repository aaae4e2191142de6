"""Krause et al.'s Template: regions' captions are merged into a scene graph, which is read out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from paracap.text.phrases import Parse, Thing

NODES, OVERLAP = 25, 0.5
_IRREGULAR_PLURALS = {"people", "men", "women", "children", "feet", "teeth", "geese", "mice"}

Box = Sequence[float]  # x1, y1, x2, y2
Words = tuple[str, ...]


class RegionCaption(NamedTuple):
    parse: Parse
    box: Box
    score: float


@dataclass(eq=False)
class Node:
    """A thing, or a modifier or relation that hangs on `things`."""

    words: Words
    box: Box
    things: tuple["Node", ...] = ()
    dependents: list["Node"] = field(default_factory=list)
    determiners: set[str] = field(default_factory=set)  # that its captions put before it


def describe(captions: Sequence[RegionCaption]) -> list[list[str]]:
    """A sentence for each relation among the best nodes, and then "there is" for the things left over."""
    nodes = _graph(captions)[:NODES]
    named: set[Node] = set()

    def name(thing: Node) -> list[str]:
        if thing in named:
            return ["the", *thing.words]
        named.add(thing)
        modifiers = [one for one in thing.dependents if one in nodes and len(one.things) == 1]
        words = [*(word for one in modifiers for word in one.words), *thing.words]
        return [*_article(thing, words[0]), *words]

    sentences = [
        [*name(one.things[0]), *one.words, *name(one.things[1])] for one in nodes if len(one.things) == 2
    ]
    rest = [one for one in nodes if not one.things and one not in named]
    sentences += [["there", "are" if _is_plural(one) else "is", *name(one)] for one in rest]
    return list(map(list, dict.fromkeys(map(tuple, sentences))))  # Boxes of one class get the same caption.


def _graph(captions: Sequence[RegionCaption]) -> list[Node]:
    """Best first, since a node has the score of the best caption that it is in."""
    nodes: list[Node] = []

    def merged(words: Words, box: Box, *things: Node) -> Node:
        for node in nodes:
            if (node.words, node.things) == (words, things) and (things or _iou(node.box, box) >= OVERLAP):
                return node
        nodes.append(node := Node(words, box, things))
        for thing in things:
            thing.dependents.append(node)
        return node

    def add(thing: Thing, box: Box) -> Node:
        node = merged(thing.noun, box)
        node.determiners.update(thing.determiners)
        for modifier in thing.modifiers:
            merged((modifier,), box, node)
        return node

    for (subject, relation, other), box, _ in sorted(captions, key=lambda caption: -caption.score):
        first = add(subject, box)
        if other and (second := add(other, box)) is not first:
            merged(relation, box, first, second)
    return nodes


def _iou(one: Box, other: Box) -> float:
    """Regions without boxes count as the same place."""
    width, height = (max(min(one[n + 2], other[n + 2]) - max(one[n], other[n]), 0) for n in (0, 1))
    union = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (one, other)) - width * height
    return width * height / union if union else 1.0


def _article(thing: Node, following: str) -> list[str]:
    """Only its captions tell whether a noun can be counted: "a table", but "wood" and "the grass"."""
    if _is_plural(thing) or not thing.determiners:
        return []
    if thing.determiners & {"a", "an", "another"}:
        return ["an" if following[0] in "aeiou" else "a"]
    return ["the"]


def _is_plural(thing: Node) -> bool:
    noun = thing.words[-1]
    return noun in _IRREGULAR_PLURALS or (noun.endswith("s") and not noun.endswith(("ss", "us", "is")))
