"""The φ of Bypass's two rewards, which score a paragraph's first sentences."""

import numpy as np

from paracap.data.frequencies import Sentences
from paracap.data.store import Store
from paracap.metrics.cider import LENGTH_SIGMA, cider_d_of, cider_star_of
from paracap.metrics.ngrams import Overlap, lengths_of
from paracap.rewards.phi import CiderD, with_ends

# Chosen on Stanford's validation images. More of CIDEr* invents objects, and less of it leaves repeats.
STAR_WEIGHT, CIDER_WEIGHT, LENGTH_WEIGHT = 0.3, 0.2, 0.2
FLOOR = 0.1  # keeps the logarithm finite for a text that matches nothing


class PrefixCider(CiderD):
    """CIDEr in a form that a sentence can learn from. docs/reference/rewards.md gives the reasons.

    It adds the logarithms of CIDEr and of CIDEr*, which has no IDF. Their length penalty is replaced by one
    on each sentence's distance from the mean length of a training sentence.
    """

    def __init__(self) -> None:
        super().__init__(length_penalty=False)

    def prepare(self, store: Store) -> None:
        super().prepare(store)
        paragraphs = [one.sentences for image in store.split("train") for one in store.paragraphs(image)]
        self.sentence_length = np.mean([len(sentence) for one in paragraphs for sentence in one])
        self.lengths, self.counts = np.unique(
            lengths_of(list(map(with_ends, paragraphs))), return_counts=True
        )

    def __call__(self, paragraphs: list[Sentences], references: list[list[Sentences]]) -> np.ndarray:
        overlap = Overlap(*self._tokenised(paragraphs, references))
        star, cider = cider_star_of(overlap, length_penalty=False), cider_d_of(overlap, self.frequencies)[1]
        gaps = [np.square(lengths_of(one) - self.sentence_length).sum() for one in paragraphs]
        return (
            STAR_WEIGHT * np.log1p(star / FLOOR)
            + CIDER_WEIGHT * np.log1p(cider / FLOOR)
            - LENGTH_WEIGHT * np.array(gaps) / (2 * LENGTH_SIGMA**2)
        )

    def of_finished(self, paragraphs: list[Sentences], references: list[list[Sentences]]) -> np.ndarray:
        """CIDEr-D, with its length penalty averaged over all training paragraphs, which removes its luck."""
        lengths = lengths_of(list(map(with_ends, paragraphs)))
        penalties = np.exp(-np.square(lengths[:, None] - self.lengths) / (2 * LENGTH_SIGMA**2))
        return super().__call__(paragraphs, references) * np.average(penalties, 1, self.counts)
