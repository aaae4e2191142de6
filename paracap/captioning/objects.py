"""The objects that a text names, and those that a detector has seen."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias

from paracap.metrics.chair import Mention, ObjectMatcher
from paracap.metrics.coco_classes import COCO_CLASSES

if TYPE_CHECKING:
    from paracap.vision.detector import Sightings

Detections: TypeAlias = Mapping[str, "Sightings"]  # by class; empty with no detector

_MATCHER = ObjectMatcher(COCO_CLASSES | {"bear": ["panda", "cub"]})
_AFTER_A_NOUN = re.compile(r"\.| (?:is|sits|on|in|with|next|slices?|and (?:an?|some))\b")
_SURE = 0.9
_SPOKEN = {"dining table": "table", "sports ball": "ball", "tv": "screen", "remote": "remote control"}
_PLURALS = {"person": "people", "knife": "knives", "mouse": "mice", "sheep": "sheep", "broccoli": "broccoli"}


def mentions_in(text: str) -> list[Mention]:
    """Of classes that the text affirms. "Orange" is mostly a colour, which a detector would deny."""
    return [
        one
        for one in _MATCHER.affirmed(text)
        if text[one.start : one.end].lower() != "orange"
        or (
            re.search(r"\b(?:an|the|one) \Z", text[: one.start].lower())
            and _AFTER_A_NOUN.match(text, one.end)
        )
    ]


def sure_objects(detections: Detections) -> dict[str, str]:
    """Each class with what to call it, such as "cups". Those that fill the most of the photo come first."""
    areas = {name: [box.area for box in one.boxes if box.score > _SURE] for name, one in detections.items()}
    ranked = sorted(filter(areas.get, areas), key=lambda name: -sum(areas[name]))
    spoken = {name: _SPOKEN.get(name, name) for name in ranked}
    return {name: plural(noun) if areas[name][1:] else noun for name, noun in spoken.items()}


def may_count(sightings: "Sightings", number: int) -> bool:
    """People leave the small ones in the distance out of a count."""
    largest = max((box.area for box in sightings.boxes), default=0)
    return (
        sum(box.score > _SURE and box.area > largest / 5 for box in sightings.boxes)
        <= number
        <= len(sightings.boxes)
    )


def side_score(sightings: "Sightings", side: str) -> float:
    """That of the best box which lies clearly to the left, or to the right."""
    sign = 1 if side == "right" else -1
    return max((box.score for box in sightings.boxes if sign * (box.across - 0.5) > 0.1), default=0.1)


def plural(name: str) -> str:
    if name in ("skis", "scissors"):
        return name
    return _PLURALS.get(name) or name + ("es" if name.endswith(("s", "ch", "sh")) else "s")
