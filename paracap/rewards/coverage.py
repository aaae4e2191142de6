"""The coverage reward (CAE-LSTM, section 3.4)."""

from typing import Any

import numpy as np

from paracap.bounds import Count, require
from paracap.data.frequencies import Sentences, training_objects
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.metrics.coverage import OBJECT_COUNT, object_coverage
from paracap.rewards.paragraph import ParagraphReward
from paracap.text.word_rules import PTB
from paracap.text.words import flatten_words


class CoverageReward(ParagraphReward):
    """β times the share of the reference's objects that the paragraph names, plus φ.

    Args:
        beta: The weight of coverage.
        objects: The words that count as objects, or how many of the most frequent training nouns do.
    """

    def __init__(self, beta: float = 8.0, objects: int | list[str] = OBJECT_COUNT, **paragraph: Any) -> None:
        super().__init__(**paragraph)
        require(Count, objects=objects)
        self.beta = beta
        self.objects = objects

    def prepare(self, store: Store) -> None:
        super().prepare(store)
        named = training_objects(store, self.objects) if isinstance(self.objects, int) else self.objects
        self.object_words = frozenset(
            word.strip().lower() if store.word_rules == PTB else word.strip() for word in named
        )
        if not any(word in store.vocabulary for word in self.object_words):
            raise ParacapError(
                f"None of the coverage reward's objects is a word of {store.path}. List single words."
            )

    def score(self, paragraphs: list[Sentences], references: list[list[Sentences]]) -> np.ndarray:
        coverage = [
            np.mean(
                [
                    object_coverage(flatten_words(paragraph), flatten_words(one), self.object_words)
                    for one in own
                ]
            )
            for paragraph, own in zip(paragraphs, references, strict=True)
        ]
        return self.beta * np.array(coverage) + super().score(paragraphs, references)
