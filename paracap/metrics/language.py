"""Whether texts are in English, which CHAIR's names and some diagnostics assume."""

import re
from collections.abc import Iterable
from itertools import islice

from paracap.metrics.meteor.english import english
from paracap.metrics.repetition import FUNCTION_WORDS

_SAMPLE = 200  # texts
_ONLY_ENGLISH = {"the", "and", "with", "without", "are", "aren", "isn", "there", "this"}
_ONLY_ENGLISH |= {"of", "on", "at", "to"}
_NOT_IN_WORDNET = FUNCTION_WORDS | _ONLY_ENGLISH | {"unk"}


def is_english(texts: Iterable[str]) -> bool:
    """Much French is in the dictionary too, and much of a medical report is not. So small words decide."""
    words = re.findall(r"[^\W\d_]+", " ".join(islice(texts, _SAMPLE)).lower())
    known = [word for word in words if word in _NOT_IN_WORDNET or english().synsets(word)]
    lacks_small_words = len(words) > 7 and sum(word in _ONLY_ENGLISH for word in words) < len(words) / 25
    return len("".join(known)) >= (0.9 if lacks_small_words else 0.5) * len("".join(words))
