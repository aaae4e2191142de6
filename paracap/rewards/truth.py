"""A reward for sentences that the photo supports. It reads no references."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from paracap.captioning.checker import Checker
from paracap.captioning.loading import load_checker
from paracap.data.frequencies import Sentences
from paracap.data.readers.formats.paths import all_existing
from paracap.data.store import Store
from paracap.rewards.rollout import SampledImage
from paracap.rewards.sentence import SentenceReward
from paracap.vision.album import training_photos


class TruthReward(SentenceReward):
    """A sentence earns its support, from 0 to 1. One that its paragraph has had already earns nothing.

    Args:
        images: Folders of the training and validation photos, each named by its image's id.
        checker: A vision-language model, by hub id or folder, or its name on the server.
        detector: A DETR model, or `none`. By default DETR-ResNet-50, and with a server none.
        server: The address of an OpenAI-compatible server, to which the photos are sent.
        weight: Its weight in the sum of rewards.
    """

    def __init__(
        self,
        images: str | Path | list[str | Path],
        checker: str | Path | None = None,
        detector: str | Path | None = None,
        server: str | None = None,
        weight: float = 1.0,
    ) -> None:
        super().__init__(weight)
        self.folders, self._names = all_existing(images), (checker, detector, server)
        self._checker: Checker | None = None

    def prepare(self, store: Store) -> None:
        self._paths = training_photos(self.folders, store)

    def sentence_values(self, paragraphs: list[Sentences], images: list[SampledImage]) -> list[np.ndarray]:
        self._checker = self._checker or load_checker(*self._names, images[0].regions.mask.device)
        texts = [list(map(images[0].store.word_rules.write, paragraph)) for paragraph in paragraphs]
        asked: dict[str, list[str]] = defaultdict(list)  # An image's samples share one look at its photo.
        for image, own in zip(images, texts, strict=True):
            asked[image.id] += own
        answers = self._checker.supports([self._paths[image] for image in asked], list(asked.values()))
        values = {image: iter(own) for image, own in zip(asked, answers, strict=True)}
        return [
            np.array([next(values[image.id]) * (text not in own[:place]) for place, text in enumerate(own)])
            for image, own in zip(images, texts, strict=True)
        ]

    def paragraph_total(self, by_sentence: np.ndarray) -> float:
        return by_sentence.mean()
