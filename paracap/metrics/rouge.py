"""ROUGE-L (Lin, 2004), as the COCO toolkit computes it."""

from collections.abc import Hashable, Sequence

import numpy as np

from paracap.metrics.measure import divide
from paracap.metrics.ngrams import Words, lengths_of

BETA = 1.2


def rouge_l(predictions: Sequence[Words], references: Sequence[Sequence[Words]]) -> np.ndarray:
    """Return each image's F-score. The best precision and the best recall may be of different references."""
    longest, recall = np.zeros(len(predictions)), np.zeros(len(predictions))
    for image, (prediction, own_references) in enumerate(zip(predictions, references, strict=True)):
        for reference in own_references:
            if common := longest_common_subsequence(prediction, reference):
                longest[image] = max(longest[image], common)
                recall[image] = max(recall[image], common / len(reference))
    precision = divide(longest, lengths_of(predictions))
    return divide((1 + BETA**2) * precision * recall, recall + BETA**2 * precision)


def longest_common_subsequence(first: Words, second: Words) -> int:
    """Return its length, by the bit-vector method of Crochemore et al. (2001).

    One integer stands for a row of the usual table, with a 0 bit wherever the row steps up.
    """
    places: dict[Hashable, int] = {}
    for place, word in enumerate(first):
        places[word] = places.get(word, 0) | 1 << place
    row = ones = (1 << len(first)) - 1
    for word_places in filter(None, map(places.get, second)):
        matched = row & word_places
        row = (row + matched) | (row - matched)
    return len(first) - (row & ones).bit_count()
