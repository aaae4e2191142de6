"""CLIPScore (Hessel et al., 2021) and retrieval, sentence by sentence."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from paracap.data.readers.formats.paths import PathLike, Paths
from paracap.metrics.base import Marks, Metric, ScoredImages
from paracap.metrics.measure import Measure
from paracap.metrics.retrieval import own_photo_first
from paracap.progress import progress_bar
from paracap.text.sentences import sentence_spans
from paracap.vision.devices import Device
from paracap.vision.embedded_photos import EmbeddedPhotos
from paracap.vision.image_text import ImageTextEncoder, clip_score

_PARAGRAPHS_AT_ONCE = 256


class ImageText(Metric):
    """Gives `clip_score` and `retrieval_at_1`, and marks each paragraph's `least_supported` sentence.

    An instance encodes a photo once, however many runs or epochs it scores.

    Args:
        images: Folders of photos, each named by its image's id.
        encoder: A CLIP or SigLIP model, by hub id or folder.
        device: By default a GPU, if there is one.
        progress: Whether to show it on standard error.
    """

    needs_references = False

    def __init__(
        self, images: Paths, encoder: PathLike | None = None, device: Device = None, progress: bool = True
    ) -> None:
        self.photos = EmbeddedPhotos(images, encoder, device)
        self.progress = progress

    @property
    def encoder(self) -> ImageTextEncoder:
        return self.photos.encoder

    def check(self, images: ScoredImages) -> None:
        self.photos.find(images)

    def score(self, paragraphs: Sequence[str], images: ScoredImages) -> dict[str, Any]:
        shown = self.progress and len(paragraphs) > _PARAGRAPHS_AT_ONCE
        photos = self.photos.embed(self.photos.find(images), shown)
        # A mean of unit vectors: its product with a photo's is the mean of the sentences' cosines.
        means, scores = np.zeros_like(photos), np.zeros(len(photos))
        weakest: list[list[tuple[int, int]]] = [[] for _ in paragraphs]
        with progress_bar("Paragraphs", len(paragraphs), shown=shown) as advance:
            for first in range(0, len(paragraphs), _PARAGRAPHS_AT_ONCE):
                texts = paragraphs[first : first + _PARAGRAPHS_AT_ONCE]
                spans = list(map(sentence_spans, texts))
                embeddings = self.encoder.embed_sentences(
                    [text[start:end] for text, own in zip(texts, spans, strict=True) for start, end in own]
                )
                for place, own in enumerate(spans, start=first):
                    sentences, embeddings = embeddings[: len(own)], embeddings[len(own) :]
                    if own:
                        cosines = sentences @ photos[place]
                        means[place], scores[place] = sentences.mean(axis=0), clip_score(cosines).mean()
                        weakest[place] = [own[cosines.argmin()]]
                    advance()
        return {
            "clip_score": Measure.mean(scores),
            "retrieval_at_1": Measure.mean(own_photo_first(means, photos)),
            "least_supported": Marks(weakest),
        }

    def signature(self, images: ScoredImages) -> dict[str, str]:
        return {"encoder": self.encoder.signature, "photos": str(len(images.ids))}
