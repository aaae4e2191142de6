"""φ: the value of a paragraph, or of its first sentences, beside its references."""

from abc import ABC, abstractmethod

import numpy as np

from paracap.data.frequencies import Sentences, training_frequencies
from paracap.data.store import Store
from paracap.metrics.cider import cider_d
from paracap.metrics.meteor import meteor
from paracap.metrics.rouge import rouge_l
from paracap.text.words import flatten_words

# No word has a space, so this matches only itself.
SENTENCE_END = "END OF SENTENCE"


class Phi(ABC):
    """Subclass it to reward another measure. A paragraph is a list of sentences, each a list of words."""

    def prepare(self, store: Store) -> None:  # noqa: B027
        """Called once before the phase."""

    @abstractmethod
    def __call__(self, paragraphs: list[Sentences], references: list[list[Sentences]]) -> np.ndarray:
        """A value for each paragraph, which has one or more references."""

    def of_finished(self, paragraphs: list[Sentences], references: list[list[Sentences]]) -> np.ndarray:
        """The value of paragraphs that end here, which decides when to stop. By default it is the same."""
        return self(paragraphs, references)


def with_ends(sentences: Sentences) -> list[str]:
    return [word for sentence in sentences for word in (*sentence, SENTENCE_END)]


class CiderD(Phi):
    """CIDEr-D on the toolkit's scale (0.25, not 25), with the training split's document frequencies.

    Args:
        length_penalty: Keep CIDEr-D's Gaussian penalty on the difference in length.
        sentence_ends: Count each sentence's end as a word. Without that, "with a" costs nothing as an ending.
    """

    def __init__(self, length_penalty: bool = True, sentence_ends: bool = True) -> None:
        self.length_penalty = length_penalty
        self.tokens = with_ends if sentence_ends else flatten_words

    def prepare(self, store: Store) -> None:
        self.frequencies = training_frequencies(store, self.tokens)

    def __call__(self, paragraphs: list[Sentences], references: list[list[Sentences]]) -> np.ndarray:
        return cider_d(*self._tokenised(paragraphs, references), self.frequencies, self.length_penalty)

    def _tokenised(
        self, paragraphs: list[Sentences], references: list[list[Sentences]]
    ) -> tuple[list[list[str]], list[list[list[str]]]]:
        return list(map(self.tokens, paragraphs)), [list(map(self.tokens, own)) for own in references]


class RougeL(Phi):
    """ROUGE-L from 0 to 1, with each sentence's end counted as a word."""

    def __call__(self, paragraphs: list[Sentences], references: list[list[Sentences]]) -> np.ndarray:
        return rouge_l(list(map(with_ends, paragraphs)), [list(map(with_ends, own)) for own in references])


class Meteor(Phi):
    """METEOR 1.5 from 0 to 1, as `paracap score` gives it for each image."""

    def __call__(self, paragraphs: list[Sentences], references: list[list[Sentences]]) -> np.ndarray:
        referenced = [list(map(flatten_words, own)) for own in references]
        return meteor(list(map(flatten_words, paragraphs)), referenced).per_image() / 100
