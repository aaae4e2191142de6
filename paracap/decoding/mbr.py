"""Minimum-Bayes-risk choice: the sample that scores best with the other samples as its references."""

from collections.abc import Sequence

import numpy as np

from paracap.metrics.cider import LENGTH_SIGMA, SCALE, DocumentFrequencies
from paracap.metrics.measure import divide
from paracap.metrics.ngrams import ORDERS, Words, count_ngrams, lengths_of


def agreement(candidates: Sequence[Words], frequencies: DocumentFrequencies | None) -> np.ndarray:
    """Each candidate's CIDEr-D against the others. Without `frequencies`, every n-gram weighs the same.

    It equals `cider_d` on all pairs, but counts each candidate's n-grams once instead of once a pair.
    """
    table, counts = count_ngrams(candidates)
    weights = frequencies.weights(table) if frequencies else [np.ones(len(keys)) for keys in table.keys]
    similarity = np.zeros((len(candidates), len(candidates)))
    for rows, weight in zip(counts, weights, strict=True):
        norms = np.sqrt(np.bincount(rows.text, (rows.count * weight[rows.ngram]) ** 2, len(candidates)))
        shared = np.bincount(rows.ngram, minlength=len(weight)) > 1
        kept, column, squared = shared[rows.ngram], shared.cumsum() - 1, weight[shared] ** 2
        dense = np.zeros((len(candidates), len(squared)))
        dense[rows.text[kept], column[rows.ngram[kept]]] = rows.count[kept]
        # min(a, b) is the number of levels that both counts reach, so clipping becomes matrix products.
        levels = range(1, int(dense.max(initial=0)) + 1)
        clipped = sum(
            ((dense >= level) @ ((dense >= level) * dense * squared).T for level in levels), 0 * similarity
        )
        similarity += divide(clipped, np.outer(norms, norms))
    lengths = lengths_of(candidates)
    similarity *= np.exp(-((lengths[:, None] - lengths) ** 2) / (2 * LENGTH_SIGMA**2))
    np.fill_diagonal(similarity, 0)
    return SCALE / ORDERS * similarity.sum(1) / max(len(candidates) - 1, 1)
