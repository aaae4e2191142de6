"""METEOR 1.5 (Denkowski and Lavie, 2014), with the tables of pycocoevalcap's jar and equal to its scores."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from paracap.metrics.measure import Measure, divide
from paracap.metrics.meteor.alignment import align
from paracap.metrics.meteor.english import english
from paracap.metrics.meteor.matches import Side, find_matches
from paracap.metrics.ngrams import lengths_of

# The parameters for English, and the weights of exact, stem, synonym and paraphrase matches.
ALPHA, BETA, GAMMA, DELTA = 0.85, 0.2, 0.6, 0.75
STAGE_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])

# The statistics' columns. Each slice has the prediction's, then the reference's.
LENGTH, MATCHED_WEIGHT, MATCHED_WORDS, CHUNKS = slice(0, 2), slice(2, 4), slice(4, 6), 6
_BATCH_SIZE = 2_000_000  # in pairs of words, which bound the matches held in memory


def meteor(predictions: Sequence[Sequence[str]], references: Sequence[Sequence[Sequence[str]]]) -> Measure:
    """Score tokenised texts. Of a prediction's references, the one that scores highest counts."""
    normalize, counts = english().normalize, lengths_of(references)
    image = np.repeat(np.arange(len(predictions)), counts)
    predicted = list(map(normalize, predictions))
    sides = [predicted[own] for own in image], list(map(normalize, chain.from_iterable(references)))
    statistics = np.zeros((len(image), CHUNKS + 1))
    for batch in _batches(*map(lengths_of, sides)):
        statistics[batch] = _statistics(*(Side([side[pair] for pair in batch]) for side in sides))
    best_first = np.lexsort((-_score(statistics), image))
    return Measure(statistics[best_first[counts.cumsum() - counts]], _score)


def _batches(prediction_lengths: np.ndarray, reference_lengths: np.ndarray) -> list[np.ndarray]:
    """Of references alike in length, since a batch takes a step for each word of its longest."""
    order = np.argsort(reference_lengths)
    size = (prediction_lengths * reference_lengths)[order].cumsum() // _BATCH_SIZE
    labels = size + reference_lengths[order] // 100
    return [order[labels == label] for label in np.unique(labels)]


def _statistics(predictions: Side, references: Side) -> np.ndarray:
    matches = find_matches(predictions, references)
    chosen, chunks = align(matches, predictions, references)
    statistics = np.zeros((len(chunks), CHUNKS + 1))
    pair, stage = matches.pair[chosen], matches.stage[chosen]
    for column, side in enumerate((predictions, references)):
        start, length = side.starts[pair] + matches.start[column, chosen], matches.length[column, chosen]
        is_function_word = np.array([word in english().function_words for word in side.words], bool)
        before = np.append(0, np.where(is_function_word, 1 - DELTA, DELTA).cumsum())
        weights = STAGE_WEIGHTS[stage] * (before[start + length] - before[start])
        statistics[:, LENGTH][:, column] = before[side.starts + side.lengths] - before[side.starts]
        statistics[:, MATCHED_WEIGHT][:, column] = np.bincount(pair, weights, len(chunks))
        statistics[:, MATCHED_WORDS][:, column] = np.bincount(pair, length, len(chunks))
    # A prediction that matches whole and in one piece is not fragmented, alone or in the corpus.
    is_whole = statistics[:, MATCHED_WORDS].sum(axis=1) == predictions.lengths + references.lengths
    statistics[:, CHUNKS] = np.where(is_whole & (chunks == 1), 0, chunks)
    return statistics


def _score(statistics: np.ndarray) -> np.ndarray:
    precision, recall = np.moveaxis(divide(statistics[..., MATCHED_WEIGHT], statistics[..., LENGTH]), -1, 0)
    f_mean = divide(precision * recall, ALPHA * precision + (1 - ALPHA) * recall)
    fragmentation = divide(statistics[..., CHUNKS], statistics[..., MATCHED_WORDS].mean(axis=-1))
    return f_mean * (1 - GAMMA * fragmentation**BETA)
