"""Words and their ids."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from paracap.errors import ParacapError
from paracap.text.display import listed

END = 0
"""Ends a sentence. It is also the first input and the padding."""
UNKNOWN = 1
"""Stands for every word outside the vocabulary."""

_SPECIALS = ("<end>", "<unk>")


class Vocabulary:
    """The real words, numbered from 2. Its length counts `END` and `UNKNOWN` too."""

    def __init__(self, words: Sequence[str]) -> None:
        self._names = (*_SPECIALS, *words)
        self._ids = {word: number for number, word in enumerate(words, start=len(_SPECIALS))}
        if len(self._ids) != len(words):
            repeated = [word for word, count in Counter(words).items() if count > 1]
            raise ParacapError(f"a vocabulary holds each word once, but this one repeats {listed(repeated)}")

    @classmethod
    def from_counts(cls, counts: Mapping[str, int], min_count: int = 4) -> "Vocabulary":
        """Keep the words seen at least `min_count` times: the most frequent first, ties by the alphabet."""
        kept = [word for word, count in counts.items() if count >= min_count]
        return cls(sorted(kept, key=lambda word: (-counts[word], word)))

    @property
    def words(self) -> list[str]:
        """The real words, in the order of their ids."""
        return list(self._ids)

    def encode(self, words: Iterable[str]) -> list[int]:
        """One id for each word. No `END` is added."""
        return [self._ids.get(word, UNKNOWN) for word in words]

    def decode(self, ids: Iterable[int]) -> list[str]:
        """One word for each id. `END` and `UNKNOWN` come back as `<end>` and `<unk>`."""
        return [self._names[number] for number in ids]

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, word: object) -> bool:
        return word in self._ids

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self._names == other._names

    def __hash__(self) -> int:
        return hash(self._names)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self._ids):,} words>"
