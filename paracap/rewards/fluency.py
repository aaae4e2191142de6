"""A penalty for phrases that people do not write, to be added to another reward."""

from collections import Counter

import numpy as np

from paracap.data.frequencies import Sentences
from paracap.data.store import Store
from paracap.rewards.rollout import SampledImage
from paracap.rewards.sentence import SentenceReward


class FluencyReward(SentenceReward):
    """A sentence loses 1 for each trigram, its start and end counted, that training has less than twice.

    CIDEr pays for "there is a blue on the side", which joins common phrases, as if it were a sentence.
    """

    def prepare(self, store: Store) -> None:
        paragraphs = (one.sentences for image in store.split("train") for one in store.paragraphs(image))
        counts = Counter(trigram for one in paragraphs for sentence in one for trigram in _trigrams(sentence))
        self._known = {trigram for trigram, count in counts.items() if count > 1}

    def sentence_values(self, paragraphs: list[Sentences], images: list[SampledImage]) -> list[np.ndarray]:
        return [
            -np.array([sum(one not in self._known for one in _trigrams(words)) for words in paragraph], float)
            for paragraph in paragraphs
        ]


def _trigrams(sentence: list[str]) -> list[tuple[str, ...]]:
    words = ["", *sentence, ""]
    return list(zip(words, words[1:], words[2:], strict=False))
