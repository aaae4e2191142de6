"""A topic for each sentence, as in the papers: the subject, then what the text has not yet covered."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from paracap.captioning.objects import Detections, mentions_in, sure_objects
from paracap.text.claims import COLOUR, there_is, verb_of

LIST_PROMPT = (
    "What are the main things in this image? Answer with a comma-separated list, the main one first."
)

_MOST_OBJECTS = 8
# After so many words: the model's own sentences drift from the photo; only main topics follow; none does.
_FREE_WORDS, _FULL_WORDS, _MOST_WORDS = 45, 60, 80
_SMALL = 0.02  # of the photo
_PERSON = re.compile(
    r"\b(?:s?he|his|her|wear(?:s|ing)|crowd|\w+(?:boarder|ist)s?|characters?)\b", re.IGNORECASE
)
_SURROUNDINGS = re.compile(r"\b(?:sky|ground|floor|wall|water|road|grass)\b")
_INDOORS = re.compile(r"(?:room|kitchen|office|indoors?)\b")
_OUTDOORS = re.compile(r"\b(?:outdoors?|street|field|park|beach|trees|mountains?|buildings)\b")
_COLOUR = f"(?:{COLOUR}|wooden)"
_COLOURED = re.compile(rf"\b{_COLOUR} \Z")


@dataclass(frozen=True)
class Plan:
    objects: dict[str, str]  # each class with what to call it, the largest first
    has_one_person: bool = False  # who is near enough to describe
    small: frozenset[str] = frozenset()

    @classmethod
    def detected(cls, detections: Detections) -> "Plan":
        people = [box.area for box in detections["person"].boxes] if "person" in detections else []
        objects = dict(list(sure_objects(detections).items())[:_MOST_OBJECTS])
        small = (name for name in objects if max(box.area for box in detections[name].boxes) < _SMALL)
        return cls(objects, sum(area > 0.04 for area in people) == 1, frozenset(small))

    @classmethod
    def listed(cls, answer: str) -> "Plan":
        """From a model's answer to `LIST_PROMPT`."""
        items = (re.sub(r"\A[\W\d]*(?:and )?", "", one).strip().lower() for one in re.split(r"[,;.]", answer))
        names = [name for name in dict.fromkeys(items) if 0 < len(name.split()) <= 4]
        return cls({name: name for name in names[:_MOST_OBJECTS]})

    @property
    def hint(self) -> str:
        """For the prompt of a model that cannot be given a sentence's opening."""
        names = ", ".join(self.objects.values())
        return f" Begin with the main subject, and mention those of these that you see: {names}." * bool(
            names
        )

    def missing(self, text: str) -> list[str]:
        """The classes that the text has not named."""
        said = {one.name for one in mentions_in(text)} | ({"person"} if _PERSON.search(text) else set())
        return [
            name
            for name, noun in self.objects.items()
            if name not in said
            and not re.search(rf"\b{re.escape(noun.split()[-1].rstrip('s'))}(?:e?s)?\b", text)
        ]

    def opening(self, text: str, would_stop: bool) -> str | None:
        """A `Steer`. The model writes what it has to say, and then a sentence for each topic that is left."""
        words = len(text.split())
        if words >= _MOST_WORDS:
            return None
        if not would_stop and words < _FREE_WORDS:
            return ""
        return next((topic for topic in self._topics(text) if topic not in text), None)

    def _topics(self, text: str) -> Iterator[str]:
        # The model cannot see where a small object is, and would invent a place. A list names those.
        yield from (there_is(self.objects[name]) for name in self.missing(text) if name not in self.small)
        mentions = mentions_in(text)
        nouns = {one.name: text[one.start : one.end].lower() for one in reversed(mentions)}
        if self.has_one_person and "person" in nouns and "wear" not in text:
            yield f"{_the(nouns['person'])} wearing"
        if "background" not in text:
            yield "In the background,"
        if len(text.split()) >= _FULL_WORDS:
            return
        described = {one.name for one in mentions if _COLOURED.search(text[: one.start])} | {"person"}
        yield from [_the(nouns[name]) for name in self.objects if name in nouns.keys() - described][:2]
        yield "The scene is set in"
        around = _SURROUNDINGS.findall(text) + (["walls"] if _INDOORS.search(text) else [])
        around += ["ground", "sky"] if _OUTDOORS.search(text) and "water" not in around else []
        yield from (_the(noun) for noun in around if not re.search(rf"{_COLOUR} {noun}|he {noun} is", text))


def _the(noun: str) -> str:
    return f"The {noun} {verb_of(noun)}"
