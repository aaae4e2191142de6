"""A penalty for saying things twice, to be added to another reward."""

import numpy as np

from paracap.data.frequencies import Sentences
from paracap.data.store import Store
from paracap.metrics.repetition import Repeat, find_repeats, repeated_trigrams
from paracap.rewards.paragraph import ParagraphReward
from paracap.text.words import run_on


class RepetitionPenalty(ParagraphReward):
    """Minus the share of sentences that are repeats, minus the share of words that repeat a trigram."""

    def prepare(self, store: Store) -> None:
        """φ is not used."""

    def score(self, paragraphs: list[Sentences], references: list[list[Sentences]]) -> np.ndarray:
        return -np.array([_repetition(paragraph) for paragraph in paragraphs])


def _repetition(paragraph: Sentences) -> float:
    words = run_on(paragraph)
    sentences = sum(label is not Repeat.NEW for label in find_repeats(paragraph))
    return sentences / len(paragraph) + repeated_trigrams(words) / max(len(words), 1)
