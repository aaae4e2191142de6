"""Every possible match between a prediction and its reference, for a batch of such pairs at once."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from paracap.metrics.meteor.english import english
from paracap.metrics.meteor.paraphrases import BASE, MAX_WORDS, paraphrases, word_hash
from paracap.metrics.ngrams import ABSENT, lengths_of, positions_in

EXACT, STEM, SYNONYM, PARAPHRASE = range(4)
# The rows of an array of spans [4, spans]. NUMBER is that of the span's word or phrase.
PAIR, START, LENGTH, NUMBER = range(4)


class Side:
    """The predictions' words end to end, or the references'."""

    def __init__(self, texts: Sequence[list[str]]) -> None:
        self.texts, self.words, self.lengths = texts, list(chain.from_iterable(texts)), lengths_of(texts)
        self.starts = self.lengths.cumsum() - self.lengths
        self.pair, self.position = ranges(np.zeros_like(self.lengths), self.lengths)


class Matches(NamedTuple):
    pair: np.ndarray
    stage: np.ndarray
    start: np.ndarray  # [2, matches], in the prediction and in the reference
    length: np.ndarray  # likewise


def find_matches(predictions: Side, references: Side) -> Matches:
    """Those that start at one word of a reference come in the order in which the jar tries them."""
    vocabulary = list(dict.fromkeys([*predictions.words, *references.words]))
    numbers = {word: number for number, word in enumerate(vocabulary)}
    hashes = np.array(list(map(word_hash, vocabulary)), np.uint64)
    words, phrases = [], []
    for side in (predictions, references):
        numbered = np.array([numbers[word] for word in side.words], int)
        words.append(np.stack([side.pair, side.position, np.ones_like(numbered), numbered]))
        phrases.append(_phrases(side, hashes[numbered]))

    same = np.tile(np.arange(len(vocabulary)), (2, 1))
    by_stem = _sharing(vocabulary, lambda word: [english().stem(word)])
    by_synset = _sharing(vocabulary, english().synsets)
    found = [_related(words[0], relation, words[1]) for relation in (same, by_stem, by_synset)]
    table, present = paraphrases(), np.union1d(phrases[0][NUMBER], phrases[1][NUMBER])
    rows = _join(present, table.first)[1]
    reworded = np.stack([table.first[rows], table.second[rows]])[:, np.isin(table.second[rows], present)]
    found += [_related(phrases[1], reworded, phrases[0])[:, ::-1], _related(phrases[0], reworded, phrases[1])]

    stage = np.repeat([EXACT, STEM, SYNONYM, PARAPHRASE, PARAPHRASE], [one.shape[-1] for one in found])
    spans = np.concatenate(found, axis=-1)
    is_identical = np.array([a == b for a, b in zip(predictions.texts, references.texts, strict=True)])
    kept = (stage == EXACT) | ~is_identical[spans[PAIR, 0]]
    return Matches(spans[PAIR, 0, kept], stage[kept], spans[START][:, kept], spans[LENGTH][:, kept])


def ranges(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every (i, j) with starts[i] <= j < ends[i], in order."""
    owner = np.repeat(np.arange(len(starts)), ends - starts)
    return owner, np.arange(len(owner)) + (ends - (ends - starts).cumsum())[owner]


def _join(keys: np.ndarray, sorted_keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every (i, j) with keys[i] == sorted_keys[j], in order."""
    keys = keys.astype(sorted_keys.dtype)  # or NumPy would convert the longer array
    return ranges(sorted_keys.searchsorted(keys), sorted_keys.searchsorted(keys, "right"))


def _phrases(side: Side, word_hashes: np.ndarray) -> np.ndarray:
    """The spans that are in the paraphrase table, by start and then by length."""
    numbers, hashes = np.full((len(word_hashes), MAX_WORDS), ABSENT), np.zeros_like(word_hashes)
    for extra in range(MAX_WORDS):
        hashes = hashes * np.uint64(BASE) + np.roll(word_hashes, -extra)
        fits = side.position + extra < side.lengths[side.pair]
        distinct, places = np.unique(hashes[fits], return_inverse=True)  # in order, they are found faster
        numbers[fits, extra] = positions_in(paraphrases().hashes, distinct)[places]
    word, extras = np.nonzero(numbers != ABSENT)
    return np.stack([side.pair[word], side.position[word], extras + 1, numbers[word, extras]])


def _sharing(vocabulary: list[str], keys_of: Callable[[str], Iterable[str]]) -> np.ndarray:
    """[2, n] the numbers of different words that have a key in common, sorted."""
    groups: dict[str, list[int]] = {}
    for number, word in enumerate(vocabulary):
        for key in keys_of(word):
            groups.setdefault(key, []).append(number)
    pairs = {(one, other) for group in groups.values() for one in group for other in group if one != other}
    return np.array(sorted(pairs), int).reshape(-1, 2).T


def _related(spans: np.ndarray, relation: np.ndarray, others: np.ndarray) -> np.ndarray:
    """[4, 2, n] each span beside each other span of its pair to whose number `relation` [2, m] leads."""
    span, row = _join(spans[NUMBER], relation[0])
    keys = others[PAIR] << 32 | others[NUMBER]
    order = np.argsort(keys, kind="stable")
    found, other = _join(spans[PAIR, span] << 32 | relation[1, row], keys[order])
    return np.stack([spans[:, span[found]], others[:, order[other]]], axis=1)
