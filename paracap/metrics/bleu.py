"""BLEU-1 to BLEU-4 (Papineni et al., 2002), as the COCO toolkit computes them."""

from functools import partial

import numpy as np

from paracap.metrics.measure import Measure
from paracap.metrics.ngrams import ORDERS, Matches, Overlap

# The toolkit's smoothing. It shows in an image's own score wherever an order has no match.
TINY, SMALL = 1e-15, 1e-9


def bleu_of(overlap: Overlap) -> dict[str, Measure]:
    """Return `bleu1` to `bleu4`."""
    correct = [_clipped_matches(matches, overlap.images) for matches in overlap.orders]
    guessed = [(overlap.prediction_lengths - shorter).clip(min=0) for shorter in range(ORDERS)]
    statistics = np.stack([*correct, *guessed, _closest_reference_lengths(overlap)], axis=-1).astype(float)
    return {
        f"bleu{order}": Measure(statistics, partial(_bleu, order), matches=matches)
        for order, matches in enumerate(correct, start=1)
    }


def _clipped_matches(matches: Matches, images: int) -> np.ndarray:
    """An n-gram is right at most as often as it occurs in one of the image's references."""
    most = np.zeros_like(matches.predicted.count)
    np.maximum.at(most, matches.in_predicted, matches.referenced.count[matches.in_referenced])
    return np.bincount(matches.predicted.text, np.minimum(matches.predicted.count, most), images)


def _closest_reference_lengths(overlap: Overlap) -> np.ndarray:
    """Of two references equally close in length to the prediction, the shorter counts."""
    lengths, image_of = overlap.reference_lengths, overlap.image_of
    gap = np.abs(lengths - overlap.prediction_lengths[image_of])
    first_of_image = np.searchsorted(image_of, np.arange(overlap.images))
    return lengths[np.lexsort((lengths, gap, image_of))[first_of_image]]


def _bleu(order: int, statistics: np.ndarray) -> np.ndarray:
    correct, guessed = statistics[..., :order], statistics[..., ORDERS : ORDERS + order]
    precision = ((correct + TINY) / (guessed + SMALL)).prod(axis=-1) ** (1 / order)
    length_ratio = (guessed[..., 0] + TINY) / (statistics[..., -1] + SMALL)
    return precision * np.exp(np.minimum(0, 1 - 1 / length_ratio))
