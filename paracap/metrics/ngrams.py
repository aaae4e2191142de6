"""N-grams as integers, so that NumPy counts and matches those of a whole corpus at once.

Words may be strings or token ids. Lists that hold one entry per order start with the unigrams.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

ORDERS = 4
ABSENT = -1

Words = Sequence[Hashable]


def positions_in(sorted_keys: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return where each of `keys` stands in `sorted_keys`, or ABSENT."""
    if len(sorted_keys) == 0:
        return np.full(len(keys), ABSENT)
    positions = np.searchsorted(sorted_keys, keys).clip(max=len(sorted_keys) - 1)
    return np.where(sorted_keys[positions] == keys, positions, ABSENT)


@dataclass(frozen=True)
class NgramTable:
    """Numbers the distinct n-grams of each order.

    An n-gram's key is (the number of its first n-1 words) × vocabulary size + (the number of its last
    word), and its own number is that key's place in `keys[n - 1]`. So no vocabulary overflows 64 bits.
    """

    words: dict[Hashable, int]
    keys: list[np.ndarray]

    def numbers_of(self, other: "NgramTable") -> list[np.ndarray]:
        """Return, by order, this table's number for each n-gram of `other`, or ABSENT."""
        words = np.array([self.words.get(word, ABSENT) for word in other.words], dtype=np.int64)
        numbers = [words]
        for own_keys, other_keys in zip(self.keys[1:], other.keys[1:], strict=True):
            prefix, last = numbers[-1][other_keys // len(other.words)], words[other_keys % len(other.words)]
            keys = np.where((prefix == ABSENT) | (last == ABSENT), ABSENT, prefix * len(self.words) + last)
            numbers.append(positions_in(own_keys, keys))
        return numbers


@dataclass(frozen=True)
class Counts:
    """One row for each distinct n-gram of each text, for one order, sorted by text and then by n-gram."""

    text: np.ndarray
    ngram: np.ndarray
    count: np.ndarray


def count_ngrams(texts: Sequence[Words]) -> tuple[NgramTable, list[Counts]]:
    """Number the texts' n-grams, and count them in each text."""
    flat = list(chain.from_iterable(texts))
    words = {word: number for number, word in enumerate(dict.fromkeys(flat))}
    word = np.fromiter(map(words.__getitem__, flat), np.int64, len(flat))
    lengths = lengths_of(texts)
    text = np.repeat(np.arange(len(texts)), lengths)
    text_end = lengths.cumsum()[text]

    start, ngram, keys = np.arange(len(word)), word, np.arange(len(words))
    all_keys, all_counts = [], []
    for order in range(1, ORDERS + 1):
        if order > 1:
            fits = start + order <= text_end[start]
            start = start[fits]
            keys, ngram = np.unique(ngram[fits] * len(words) + word[start + order - 1], return_inverse=True)
        rows, count = np.unique(text[start] * len(keys) + ngram, return_counts=True)
        all_keys.append(keys)
        all_counts.append(Counts(rows // len(keys), rows % len(keys), count))
    return NgramTable(words, all_keys), all_counts


def lengths_of(sequences: Sequence[Sequence[object]]) -> np.ndarray:
    return np.fromiter(map(len, sequences), np.int64, len(sequences))


@dataclass(frozen=True)
class Matches:
    """The n-grams of one order in the predictions and the references, and those that they share.

    Row `in_predicted[i]` of `predicted` and row `in_referenced[i]` of `referenced` are the same n-gram,
    in an image's prediction and in one of that image's references.
    """

    predicted: Counts
    referenced: Counts
    in_predicted: np.ndarray
    in_referenced: np.ndarray


class Overlap:
    """What each image's prediction shares with its references: all that BLEU and CIDEr-D need.

    References are numbered through the corpus, and `image_of` gives the image of each.
    """

    def __init__(self, predictions: Sequence[Words], references: Sequence[Sequence[Words]]) -> None:
        if len(predictions) != len(references) or not all(map(len, references)):
            raise ValueError("each prediction needs its own list of one or more references")
        flat_references = list(chain.from_iterable(references))
        self.images = len(predictions)
        self.image_of = np.repeat(np.arange(self.images), lengths_of(references))
        self.prediction_lengths = lengths_of(predictions)
        self.reference_lengths = lengths_of(flat_references)
        self.table, counts = count_ngrams([*predictions, *flat_references])
        self.orders = [
            self._match(rows, len(keys)) for rows, keys in zip(counts, self.table.keys, strict=True)
        ]

    def _match(self, rows: Counts, ngrams: int) -> Matches:
        split = np.searchsorted(rows.text, self.images)
        predicted = Counts(rows.text[:split], rows.ngram[:split], rows.count[:split])
        referenced = Counts(rows.text[split:] - self.images, rows.ngram[split:], rows.count[split:])
        partner = positions_in(
            predicted.text * ngrams + predicted.ngram,
            self.image_of[referenced.text] * ngrams + referenced.ngram,
        )
        shared = np.flatnonzero(partner != ABSENT)
        return Matches(predicted, referenced, partner[shared], shared)
