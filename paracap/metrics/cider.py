"""CIDEr-D (Vedantam, Zitnick and Parikh, 2015), which the COCO toolkit reports as "CIDEr"."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from paracap.metrics.measure import divide
from paracap.metrics.ngrams import (
    ABSENT,
    ORDERS,
    Counts,
    NgramTable,
    Overlap,
    Words,
    count_ngrams,
    lengths_of,
)

LENGTH_SIGMA = 6.0
SCALE = 10.0


@dataclass(frozen=True)
class DocumentFrequencies:
    """For each n-gram of `table`, by order, the number of images whose references hold it."""

    table: NgramTable
    counts: list[np.ndarray]
    images: int

    @classmethod
    def from_references(cls, references: Sequence[Sequence[Words]]) -> "DocumentFrequencies":
        """Count in tokenised references, given as one list for each image."""
        table, counts = count_ngrams(list(chain.from_iterable(references)))
        image_of = np.repeat(np.arange(len(references)), lengths_of(references))
        return cls(table, _images_holding(table, counts, image_of), len(references))

    def weights(self, table: NgramTable) -> list[np.ndarray]:
        """Return the IDF of each n-gram of `table`, by order. One never seen counts as seen once."""
        if table is self.table:
            return [np.log(self.images / counts.clip(min=1)) for counts in self.counts]
        weights = []
        for counts, numbers in zip(self.counts, self.table.numbers_of(table), strict=True):
            seen, known = np.ones(len(numbers)), numbers != ABSENT
            seen[known] = counts[numbers[known]].clip(min=1)
            weights.append(np.log(self.images / seen))
        return weights


def cider_d(
    predictions: Sequence[Words],
    references: Sequence[Sequence[Words]],
    frequencies: DocumentFrequencies | None = None,
    length_penalty: bool = True,
) -> np.ndarray:
    """Return each image's CIDEr-D on the toolkit's scale (0.25, not 25).

    Without `frequencies` they come from `references`, as in the toolkit; a single image then scores 0.
    """
    penalised, plain = cider_d_of(Overlap(predictions, references), frequencies)
    return penalised if length_penalty else plain


def cider_d_of(
    overlap: Overlap, frequencies: DocumentFrequencies | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """`cider_d` for n-grams that are already matched: with the length penalty, and without it."""
    if frequencies is None:
        referenced = [matches.referenced for matches in overlap.orders]
        counts = _images_holding(overlap.table, referenced, overlap.image_of)
        frequencies = DocumentFrequencies(overlap.table, counts, overlap.images)
    return _consensus(overlap, frequencies.weights(overlap.table))


def cider_star_of(overlap: Overlap, length_penalty: bool = True) -> np.ndarray:
    """The Bypass paper's CIDEr*: CIDEr-D with every IDF weight 1."""
    penalised, plain = _consensus(overlap, [np.ones(len(keys)) for keys in overlap.table.keys])
    return penalised if length_penalty else plain


def _images_holding(table: NgramTable, counts: list[Counts], image_of: np.ndarray) -> list[np.ndarray]:
    holding = []
    for keys, rows in zip(table.keys, counts, strict=True):
        pairs = np.sort(image_of[rows.text] * len(keys) + rows.ngram)
        distinct_pairs = pairs[np.diff(pairs, prepend=-1) != 0]
        holding.append(np.bincount(distinct_pairs % len(keys), minlength=len(keys)))
    return holding


def _consensus(overlap: Overlap, weights: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The clipped cosine of TF-IDF vectors, averaged over orders and over an image's references."""
    images, image_of, references = overlap.images, overlap.image_of, len(overlap.image_of)
    similarity = np.zeros(references)
    for matches, weight in zip(overlap.orders, weights, strict=True):
        predicted = matches.predicted.count * weight[matches.predicted.ngram]
        referenced = matches.referenced.count * weight[matches.referenced.ngram]
        prediction_norm = np.sqrt(np.bincount(matches.predicted.text, predicted**2, images))
        reference_norm = np.sqrt(np.bincount(matches.referenced.text, referenced**2, references))
        shared = referenced[matches.in_referenced]
        products = np.minimum(predicted[matches.in_predicted], shared) * shared
        dot = np.bincount(matches.referenced.text[matches.in_referenced], products, references)
        similarity += divide(dot, prediction_norm[image_of] * reference_norm)
    gap = overlap.prediction_lengths[image_of] - overlap.reference_lengths
    penalised, plain = (
        SCALE / ORDERS * np.bincount(image_of, values, images) / np.bincount(image_of, minlength=images)
        for values in (similarity * np.exp(-(gap**2) / (2 * LENGTH_SIGMA**2)), similarity)
    )
    return penalised, plain
