"""Object coverage (CAE-LSTM, section 3.4), and the precision that keeps it honest."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence, Set

OBJECT_COUNT = 1000


def frequent_nouns(
    sentences: Iterable[tuple[Sequence[str], Sequence[str]]], count: int = OBJECT_COUNT
) -> list[str]:
    """Return the words most often tagged NOUN in (words, tags) pairs. Ties go by the alphabet."""
    nouns = Counter(
        word for words, tags in sentences for word, tag in zip(words, tags, strict=True) if tag == "NOUN"
    )
    return sorted(nouns, key=lambda noun: (-nouns[noun], noun))[:count]


def object_coverage(
    prediction: Iterable[Hashable], reference: Iterable[Hashable], objects: Set[Hashable]
) -> float:
    """The share of the reference's objects that the prediction names; 0 if the reference names none."""
    wanted = {word for word in reference if word in objects}
    return len(wanted.intersection(prediction)) / len(wanted) if wanted else 0.0


def object_precision(
    prediction: Iterable[Hashable], reference: Iterable[Hashable], objects: Set[Hashable]
) -> float:
    """The share of the prediction's objects that the reference names; 0 if the prediction names none."""
    return object_coverage(reference, prediction, objects)
