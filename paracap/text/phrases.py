"""Cutting tagged sentences into short phrases, and reading a phrase as subject, relation and object."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# Patterns run over one letter for each word's tag. Any tag without a letter breaks a phrase.
_LETTERS = {"NOUN": "n", "PROPN": "n", "DET": "d", "POSS": "d", "NUM": "a", "ADJ": "a", "ADV": "r"}
_LETTERS |= {"VERB": "v", "GERUND": "g", "PARTICIPLE": "g", "ADP": "r", "PART": "r"}
# A noun with its modifiers; then a relation and another noun, or else what the first one is or does.
_PHRASE = re.compile(r"(d*)(a*)(n+)(?:([vgr]+)(d*)(a*)(n+)|v[vr]*(a+)|v*g)?")


class Thing(NamedTuple):
    noun: tuple[str, ...]
    modifiers: tuple[str, ...]
    determiners: tuple[str, ...]


class Parse(NamedTuple):
    subject: Thing
    relation: tuple[str, ...] = ()
    object: Thing | None = None


def phrase_spans(tags: Sequence[str]) -> list[tuple[int, int]]:
    """Where a sentence has phrases such as "a man in a red shirt" or "the sky is blue"."""
    return [found.span() for found in _phrases(tags)]


def parse_phrase(words: Sequence[str], tags: Sequence[str]) -> Parse | None:
    """That of the first phrase among `words`, or None without a noun."""
    for found in _phrases(tags):
        articles, own, noun, relation, other_articles, others, other, stated = (
            tuple(words[slice(*found.span(n))]) for n in range(1, 9)
        )
        second = Thing(other, others, other_articles) if other else None
        return Parse(Thing(noun, own + stated, articles), relation, second)
    return None


def _phrases(tags: Sequence[str]) -> Iterator[re.Match[str]]:
    return _PHRASE.finditer("".join(_LETTERS.get(tag, " ") for tag in tags))
