"""A reward against invented objects, by CHAIR's truth (Rohrbach et al., 2018)."""

from pathlib import Path

import numpy as np

from paracap.bounds import Weight, require
from paracap.data.frequencies import Sentences
from paracap.data.readers.true_objects import TrueObjects, matcher_of
from paracap.data.store import Store
from paracap.metrics.coco_classes import COCO_CLASSES
from paracap.rewards.rollout import SampledImage
from paracap.rewards.sentence import SentenceReward


class ObjectReward(SentenceReward):
    """A sentence loses 1 for each mention of an object that its image lacks. "No people" is no mention.

    Args:
        true_objects: As for `paracap score --true-objects`, of the training and validation images.
            Without it, an image's objects are those that its paragraphs name.
        synonyms: As for `--synonyms`.
        recall: What the first mention of each true object earns. At 0, the model learns to name none.
        weight: Its weight in the sum of rewards.
    """

    def __init__(
        self,
        true_objects: str | Path | list[str | Path] | dict[str, list[str]] | None = None,
        synonyms: str | Path | dict[str, list[str]] | None = None,
        recall: float = 1.0,
        weight: float = 1.0,
    ) -> None:
        super().__init__(weight)
        require(Weight, recall=recall)
        self.truth = None if true_objects is None else TrueObjects(true_objects, synonyms)
        self.matcher = self.truth.matcher if self.truth else matcher_of(synonyms or COCO_CLASSES)
        self.recall = recall

    def prepare(self, store: Store) -> None:
        ids = [*store.split("train"), *store.splits.get("val", ())]
        truths = (
            self.truth.of(ids, with_negated=False) if self.truth else [self._named(store, one) for one in ids]
        )
        self._truths = dict(zip(ids, truths, strict=True))

    def _named(self, store: Store, image: str) -> set[str]:
        return {found.name for one in store.paragraphs(image) for found in self.matcher.affirmed(one.text)}

    def sentence_values(self, paragraphs: list[Sentences], images: list[SampledImage]) -> list[np.ndarray]:
        return [
            self._values(one, self._truths[image.id]) for one, image in zip(paragraphs, images, strict=True)
        ]

    def _values(self, paragraph: Sentences, truth: set[str]) -> np.ndarray:
        values, unnamed = [], set(truth)
        for sentence in paragraph:
            names = [mention.name for mention in self.matcher.affirmed(" ".join(sentence))]
            values.append(self.recall * len(unnamed & {*names}) - sum(name not in truth for name in names))
            unnamed -= {*names}
        return np.array(values, float)
