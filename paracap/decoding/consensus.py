"""Minimum Bayes risk over sentences: a paragraph is put together from those of an image's samples."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from paracap.data.tokenizer import Tokenizer
from paracap.metrics.cider import LENGTH_SIGMA
from paracap.metrics.measure import divide
from paracap.metrics.ngrams import ORDERS, NgramTable, count_ngrams, lengths_of

Sample = Sequence[Sequence[int]]  # the ids of each sentence

_PASSES = 2
_FEWEST_WORDS = 3
_STOP_WORDS = 12  # about so many of the commonest words are in most paragraphs


def consensus(samples: Sequence[Sample], tokenizer: Tokenizer) -> list[list[int]]:
    """Sentences are added up to the samples' mean length, and then each in turn gives way to a better one.

    Its numbers of words and of sentences stay within those of the samples, which have kept to the limits.
    """
    pool = list(dict.fromkeys(map(tuple, chain(*samples))))
    numbered = [[pool.index(tuple(sentence)) for sentence in sample] for sample in samples]
    agreement, lengths = Agreement(pool, numbered), lengths_of(tokenizer.words(pool))
    totals, counts = np.array([lengths[sample].sum() for sample in numbered]), lengths_of(samples)
    enough = max(totals.mean() - lengths.mean() / 2, totals.min())

    def marks(sentences: Iterable[int]) -> np.ndarray:
        return np.isin(range(len(pool)), list(sentences))

    opens, follows = marks(one[0] for one in numbered), marks(chain(*(one[1:] for one in numbered)))
    follows &= lengths >= min(_FEWEST_WORDS, np.median(lengths))  # "The." would make up the length for free
    chosen = [_best(agreement.with_each([]), opens)]
    while len(chosen) < counts.max() and (len(chosen) < counts.min() or lengths[chosen].sum() < enough):
        gains = agreement.with_each(chosen) - agreement.with_each(chosen[1:])[chosen[0]]
        chosen.append(_best(divide(gains, lengths), follows & ~marks(chosen)))
    for place in [*range(len(chosen))] * _PASSES:
        others = chosen[:place] + chosen[place + 1 :]
        words = lengths[others].sum() + lengths
        penalty = np.exp(-((words[:, None] - totals) ** 2) / (2 * LENGTH_SIGMA**2)).mean(1)
        allowed = (
            (follows if place else opens) & ~marks(others) & (words == words.clip(min(totals), max(totals)))
        )
        if allowed.any():
            chosen[place] = _best(agreement.with_each(others) * penalty, allowed)
    is_sound = len({*chosen}) == len(chosen) and follows[chosen[1:]].all()
    if not (is_sound and totals.min() <= lengths[chosen].sum() <= totals.max()):
        return list(map(list, samples[0]))  # too few different sentences
    places = {one: np.mean([sample.index(one) for sample in numbered if one in sample]) for one in chosen}
    return [list(pool[one]) for one in (chosen[0], *sorted(chosen[1:], key=places.__getitem__))]


def _best(values: np.ndarray, allowed: np.ndarray) -> int:
    return int(np.where(allowed, values, -np.inf).argmax())


class Agreement:
    """CIDEr-D within sentences and with no length penalty, against `samples` of the `pool`'s sentences.

    Each n-gram goes without its best reference, or a sentence would be paid for matching its own sample.
    """

    def __init__(self, pool: Sample, samples: Sequence[Sequence[int]]) -> None:
        table, counts = count_ngrams(pool)
        sizes = np.array(list(map(len, table.keys)))
        self.order = np.repeat(range(ORDERS), sizes)
        self.weights = np.concatenate(rank_weights(table))
        self.counts = np.zeros((len(pool), sizes.sum()), np.int16)  # [sentences, n-grams]
        for rows, first in zip(counts, sizes.cumsum() - sizes, strict=True):
            self.counts[rows.text, first + rows.ngram] = rows.count
        self.held = self.counts.nonzero()

        references = np.stack([self.counts[sample].sum(0) for sample in samples])
        weighted = references * self.weights
        norms = np.sqrt(weighted**2 @ np.eye(ORDERS)[self.order])[:, self.order]
        uses = np.arange(references.max() + 1)[:, None, None]
        matched = np.minimum(uses, references) * divide(weighted * self.weights, norms)
        self.matched = matched.sum(1) - matched.max(1)  # [uses, n-grams]

    def with_each(self, sentences: Sequence[int]) -> np.ndarray:
        """[pool] of the paragraph that has these sentences and one more."""
        (rows, ngrams), before = self.held, self.counts[list(sentences)].sum(0)
        after, cells = before[ngrams] + self.counts[self.held], rows * ORDERS + self.order[ngrams]

        def by_order(base: np.ndarray, new: np.ndarray) -> np.ndarray:
            gains = np.bincount(cells, new - base[ngrams], len(self.counts) * ORDERS)
            return np.bincount(self.order, base, ORDERS) + gains.reshape(-1, ORDERS)

        most = len(self.matched) - 1
        products = by_order(
            self.matched[before.clip(max=most), np.arange(len(before))],
            self.matched[after.clip(max=most), ngrams],
        )
        squares = by_order((before * self.weights) ** 2, (after * self.weights[ngrams]) ** 2)
        return divide(products, np.sqrt(squares)).sum(1)


def rank_weights(table: NgramTable) -> list[np.ndarray]:
    """IDF by Zipf's law, since ids are in order of frequency and a checkpoint keeps no n-grams."""
    ranks = [np.array(list(table.words))]
    for keys in table.keys[1:]:
        ranks.append(ranks[-1][keys // len(table.words)] + ranks[0][keys % len(table.words)])
    return [np.log1p(one / _STOP_WORDS) for one in ranks]
