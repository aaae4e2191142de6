"""CHAIR (Rohrbach et al., 2018): how many of the objects that a text names are not in its image."""

import re
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from paracap.errors import ParacapError
from paracap.metrics.measure import Measure
from paracap.text.display import quoted
from paracap.text.negation import negated_spans

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, Japanese and Chinese go by character
_LETTER = rf"[^\W_{_UNSPACED}]"
# As in CHAIR's code, "dog-shaped" is one word, and a comma keeps "hot, dog" apart.
_TOKEN = re.compile(rf"{_LETTER}+(?:-{_LETTER}+|[\u0300-\u036f]+{_LETTER}*)*|[^\s_]")
_IRREGULAR = {"people": "person", "children": "child", "men": "man", "mice": "mouse", "geese": "goose"}
_IRREGULAR |= {"oxen": "ox", "feet": "foot", "teeth": "tooth", "buses": "bus", "busses": "bus"}
_IRREGULAR |= {"knives": "knife", "wives": "wife", "lves": "lf", "eaves": "eaf", "oaves": "oaf"}
_IRREGULAR |= {"ieves": "ief", "arves": "arf"}
_IRREGULAR_ENDING = re.compile(f"(?:{'|'.join(_IRREGULAR)})$")
_REGULAR_ENDING = re.compile(r"(ss|[xz]|[cs]h|(?<=..)o)es?$|(?<!s)s$")  # "toes" keeps its e
_NO_PLURALS = frozenset({"as", "does", "has", "his", "is", "its", "news", "shorts", "this", "us", "was"})

# CHAIR's pairs of words that mean only one of them, or neither.
_ANIMALS = "bird cat dog horse sheep cow elephant bear zebra giraffe animal cub"
_PAIRS = {f"{age} {animal}": animal for age in ("baby", "adult") for animal in _ANIMALS.split()}
_PAIRS |= {"passenger jet": "jet", "passenger train": "train", "toilet seat": "toilet"}
_PAIRS |= {"train track": "", "home plate": ""}


class Mention(NamedTuple):
    name: str  # of the class
    start: int
    end: int
    is_negated: bool  # as in "there are no people"


class ObjectMatcher:
    """Finds the objects in a sentence or a paragraph. `synonyms` has each class's other names."""

    def __init__(self, synonyms: Mapping[str, Iterable[str]]) -> None:
        self.names = [one for name, others in synonyms.items() for one in (name, *others)]
        self.classes: dict[tuple[str, ...], str] = {}  # by the stems of each of their names
        for name, others in synonyms.items():
            for other in filter(stems_of, (name, *others)):
                if (first := self.classes.setdefault(stems_of(other), name)) != name:
                    raise ParacapError(
                        f"{quoted(other)} is a name of both {quoted(first)} and {quoted(name)}; keep one"
                    )
        self._phrases = {stems_of(pair): self.class_of(word) for pair, word in _PAIRS.items()} | self.classes
        self._openings = {stems[0] for stems in self._phrases}
        self._longest = max(map(len, self._phrases))

    def class_of(self, name: str) -> str | None:
        return self.classes.get(stems_of(name)) or self.classes.get(stems_of(name.replace("-", " ")))

    def affirmed(self, text: str) -> list[Mention]:
        return [mention for mention in self.mentions(text) if not mention.is_negated]

    def mentions(self, text: str) -> list[Mention]:
        """From left to right, with repeats. The longest name wins, so a hot dog is no dog."""
        tokens = list(_TOKEN.finditer(text))
        stems = tuple(map(_stem, _TOKEN.findall(text)))
        mentions, end, negated = [], 0, negated_spans(text)
        for start in [place for place, stem in enumerate(stems) if stem in self._openings]:
            if start < end:
                continue
            phrases = (stems[start : start + length] for length in range(self._longest, 0, -1))
            if phrase := next(filter(self._phrases.__contains__, phrases), None):
                end = start + len(phrase)
                if (name := self._phrases[phrase]) and not (phrase == ("seat",) and "toilet" in stems):
                    first, last = tokens[start].start(), tokens[end - 1].end()
                    is_negated = any(since < last <= until for since, until in negated)
                    mentions.append(Mention(name, first, last, is_negated))
        return mentions


def chair(mentions: Sequence[Sequence[Mention]], truths: Sequence[Set[str]]) -> dict[str, Measure]:
    """The shares of paragraphs with an invented object, of invented mentions, and of true objects named."""
    pairs = [([one.name for one in own], truth) for own, truth in zip(mentions, truths, strict=True)]
    invented = [sum(name not in truth for name in names) for names, truth in pairs]
    return {
        "chair_s": Measure.mean([count > 0 for count in invented]),
        "chair_i": Measure.ratio(invented, list(map(len, mentions))),
        "chair_recall": Measure.ratio(
            [len(truth & {*names}) for names, truth in pairs], list(map(len, truths))
        ),
    }


def stems_of(name: str) -> tuple[str, ...]:
    return tuple(map(_stem, _TOKEN.findall(normalize("NFC", name))))


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    """What a noun's singular and plural share. It need not be a word: "tie" and "ties" give "ty"."""
    if (word := normalize("NFC", word).lower()) in _NO_PLURALS:
        return word
    singular = _IRREGULAR_ENDING.sub(lambda found: _IRREGULAR[found[0]], word)
    return re.sub("ie$", "y", _REGULAR_ENDING.sub(r"\1", singular))
