"""Penalties for saying things twice, to be added to another reward."""

import numpy as np

from paracap.data.frequencies import Sentences
from paracap.data.store import Store
from paracap.metrics.repetition import Repeat, find_repeats, repeated_trigrams
from paracap.rewards.paragraph import ParagraphReward
from paracap.rewards.rollout import SampledImage
from paracap.rewards.sentence import SentenceReward
from paracap.text.words import flatten_words


class RepetitionPenalty(ParagraphReward):
    """Minus the share of sentences that are repeats, minus the share of words that repeat a trigram."""

    def prepare(self, store: Store) -> None:
        """φ is not used."""

    def score(self, paragraphs: list[Sentences], references: list[list[Sentences]]) -> np.ndarray:
        return -np.array([_repetition(paragraph) for paragraph in paragraphs])


class NoveltyReward(SentenceReward):
    """A sentence loses 1 if it says the same as an earlier one, and its share of repeated trigrams.

    Unlike `RepetitionPenalty`, it blames only the sentence that repeats.
    """

    def sentence_values(self, paragraphs: list[Sentences], images: list[SampledImage]) -> list[np.ndarray]:
        return [-_repetition_by_sentence(paragraph) for paragraph in paragraphs]


def _repetition_by_sentence(paragraph: Sentences) -> np.ndarray:
    so_far = [repeated_trigrams(flatten_words(paragraph[:count])) for count in range(len(paragraph) + 1)]
    shares = np.diff(so_far) / [max(len(sentence), 1) for sentence in paragraph]
    return shares + [label is not Repeat.NEW for label in find_repeats(paragraph)]


def _repetition(paragraph: Sentences) -> float:
    words = flatten_words(paragraph)
    sentences = sum(label is not Repeat.NEW for label in find_repeats(paragraph))
    return sentences / len(paragraph) + repeated_trigrams(words) / max(len(words), 1)
