"""A reward for what a CLIP or SigLIP model sees in the photo."""

from pathlib import Path

import numpy as np

from paracap.data.frequencies import Sentences
from paracap.data.store import Store
from paracap.rewards.rollout import SampledImage
from paracap.rewards.sentence import SentenceReward
from paracap.vision.album import training_photos
from paracap.vision.embedded_photos import EmbeddedPhotos
from paracap.vision.image_text import clip_score


class ImageTextReward(SentenceReward):
    """A sentence earns its `clip_score` against the photo, from 0 to 2.5.

    Args:
        images: Folders of the training and validation photos, each named by its image's id.
        encoder: A CLIP or SigLIP model, by hub id or folder.
        weight: Its weight in the sum of rewards.
    """

    def __init__(
        self, images: str | Path | list[str | Path], encoder: str | Path | None = None, weight: float = 1.0
    ) -> None:
        super().__init__(weight)
        self.photos = EmbeddedPhotos(images, encoder)

    def prepare(self, store: Store) -> None:
        self._paths = training_photos(self.photos.folders, store)

    def sentence_values(self, paragraphs: list[Sentences], images: list[SampledImage]) -> list[np.ndarray]:
        self.photos.device = images[0].regions.mask.device  # the encoder is loaded at its first use
        photos = self.photos.embed([self._paths[image.id] for image in images])
        texts = [
            images[0].store.word_rules.write(sentence) for paragraph in paragraphs for sentence in paragraph
        ]
        ends = np.cumsum(list(map(len, paragraphs)))[:-1]
        by_paragraph = np.split(self.photos.encoder.embed_sentences(texts), ends)
        return [clip_score(own @ photo) for own, photo in zip(by_paragraph, photos, strict=True)]

    def paragraph_total(self, by_sentence: np.ndarray) -> float:
        return by_sentence.mean()
