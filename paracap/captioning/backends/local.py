"""What the backends on this machine share: images become regions, and a `Generator` decodes them."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from paracap.captioning.backends.base import Backend
from paracap.captioning.caption import Caption
from paracap.data.batch import Paragraphs, Regions
from paracap.data.dataset import stored_regions
from paracap.data.store import Store
from paracap.decoding import Generator
from paracap.decoding.policy import trace
from paracap.decoding.states import to_device
from paracap.vision.extractor import Extracted


class LocalBackend(Backend):
    is_plottable = False  # whether its steps give attention or topics

    @abstractmethod
    def generator(self, prompt: str | None = None, **decoding: Any) -> Generator:
        """With the caller's settings on top of the model's."""

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """What tells this model from others."""

    def settings(self, prompt: str | None = None, **decoding: Any) -> dict[str, Any]:
        asked = {} if prompt is None else {"prompt": prompt}
        return self.identity() | asked | asdict(self.generator(prompt, **decoding).decoding)

    def write_stored(
        self, store: Store, ids: Sequence[str], details: bool, **options: Any
    ) -> Iterator[Caption]:
        self.check_store(store)
        generator = self.generator(**options)
        for batch in self.batches(ids):
            images = [Extracted(store.regions(image), None) for image in batch]
            yield from self._captions(
                generator, images, stored_regions(store, batch, generator.tokenizer), details
            )

    def _captions(
        self, generator: Generator, images: Sequence[Extracted], stacked: Regions | None, details: bool
    ) -> Iterator[Caption]:
        regions = to_device(stacked or Regions.stack([one.regions for one in images]), self.model.device)
        with self.busy:
            paragraphs, attention, topics = generator.generate(regions), None, None
        if details and self.is_plottable:
            traced = trace(generator.policy, regions, paragraphs)
            attention, topics = traced.attention, traced.topics
        for row, sentences in enumerate(generator.detokenize(paragraphs)):
            image, photo = images[row]
            yield Caption(
                sentences,
                _by_sentence(attention, paragraphs, row, len(image.features)),
                image.boxes,
                image.size,
                photo,
                _by_sentence(topics, paragraphs, row),
                generator.tokenizer.separator,
            )


def _by_sentence(
    by_word: torch.Tensor | None, paragraphs: Paragraphs, row: int, width: int | None = None
) -> np.ndarray | None:
    """[sentences, width] the mean of `by_word` [B, L, width or more] over each sentence of one paragraph."""
    if by_word is None:
        return None
    real = paragraphs.mask[row]
    lengths = paragraphs.sentence_index[row, real].bincount().tolist()
    sentences = by_word[row, real, :width].float().cpu().split(lengths)
    return torch.stack([words.mean(0) for words in sentences]).numpy()
