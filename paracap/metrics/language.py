"""Whether texts are in English, which CHAIR's names and some diagnostics assume."""

import re
from collections.abc import Iterable
from itertools import islice

from paracap.metrics.meteor.english import english

_SAMPLE = 200  # texts
_ONLY_ENGLISH = frozenset({"the", "and", "with", "are", "there", "this", "of", "on", "at", "to"})


def is_english(texts: Iterable[str]) -> bool:
    """Much French is in the dictionary too, and much of a medical report is not. So small words decide."""
    words = [
        word for word in re.findall(r"[^\W\d_]+", " ".join(islice(texts, _SAMPLE)).lower()) if word != "unk"
    ]
    known = [word for word in words if word in english().function_words or english().synsets(word)]
    has_small_words = sum(word in _ONLY_ENGLISH for word in words) > 0.04 * len(words)
    return len("".join(known)) >= (0.5 if has_small_words else 0.9) * len("".join(words))
