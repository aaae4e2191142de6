"""Faults that CIDEr rewards or overlooks: repeated sentences, repeated trigrams and broken endings."""

from collections.abc import Hashable, Sequence
from enum import Enum

NEAR_REPEAT_OVERLAP = 0.75

# No finished sentence ends in these. "On" and "her" are left out: "has a hat on", "behind her".
DANGLING_WORDS = frozenset(
    "a an the its their and or but of with at to for from by in into onto is are has have very".split()  # noqa: SIM905
)
FUNCTION_WORDS = DANGLING_WORDS | frozenset(
    """on there this that these those it he she they his her him them 's was were be been being
    also too some many several which who as""".split()  # noqa: SIM905
)


class Repeat(Enum):
    """What a sentence is to those before it."""

    NEW = "new"
    IMMEDIATE = "immediate"
    DELAYED = "delayed"


def find_repeats(sentences: Sequence[Sequence[str]]) -> list[Repeat]:
    """Label each sentence of a paragraph, given as lower-case words.

    Two sentences say the same when they share at least three quarters of the content words found in either.
    A sentence that says the same as the one before it is an immediate repeat. Failing that, one that says
    the same as any earlier sentence is a delayed repeat.
    """
    contents = [frozenset(words) - FUNCTION_WORDS or frozenset(words) for words in sentences]
    return [_label(content, contents[:place]) for place, content in enumerate(contents)]


def _label(content: frozenset[str], earlier: list[frozenset[str]]) -> Repeat:
    same = [len(content & other) >= NEAR_REPEAT_OVERLAP * len(content | other) for other in earlier]
    if not any(same):
        return Repeat.NEW
    return Repeat.IMMEDIATE if same[-1] else Repeat.DELAYED


def has_bad_ending(sentence: Sequence[str]) -> bool:
    """Say whether a sentence of lower-case words breaks off, as "a man with a" does."""
    return len(sentence) > 0 and sentence[-1] in DANGLING_WORDS


def repeated_trigrams(words: Sequence[Hashable]) -> int:
    """Count the trigrams of a paragraph that have already occurred in it."""
    trigrams = list(zip(words, words[1:], words[2:], strict=False))
    return len(trigrams) - len(set(trigrams))
