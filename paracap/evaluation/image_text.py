"""CLIPScore (Hessel et al., 2021) and retrieval, sentence by sentence."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from paracap.data.readers.formats.paths import PathLike, Paths, all_existing, describe_paths
from paracap.errors import ParacapError, located
from paracap.metrics.base import Marks, Metric, MissingImagesError, ScoredImages
from paracap.metrics.measure import Measure
from paracap.metrics.retrieval import own_photo_first
from paracap.progress import progress_bar
from paracap.text.display import counted, listed, quoted
from paracap.text.sentences import sentence_spans
from paracap.vision import DEFAULT_ENCODER
from paracap.vision.album import Album
from paracap.vision.devices import Device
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
        self.folders = all_existing(images)
        self.progress = progress
        self._settings = encoder or DEFAULT_ENCODER, device
        self._embeddings: dict[Path, np.ndarray] = {}

    @cached_property
    def encoder(self) -> ImageTextEncoder:
        return ImageTextEncoder(*self._settings)

    def check(self, images: ScoredImages) -> None:
        self._photos(images)

    def score(self, paragraphs: Sequence[str], images: ScoredImages) -> dict[str, Any]:
        photos = self._embed(self._photos(images))
        # A mean of unit vectors: its product with a photo's is the mean of the sentences' cosines.
        means, scores = np.zeros_like(photos), np.zeros(len(photos))
        weakest: list[list[tuple[int, int]]] = [[] for _ in paragraphs]
        with progress_bar("Paragraphs", len(paragraphs), shown=self._shows(len(paragraphs))) as advance:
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

    def _shows(self, count: int) -> bool:
        return self.progress and count > _PARAGRAPHS_AT_ONCE

    def _photos(self, images: ScoredImages) -> list[Path]:
        album = Album(self.folders, images.ids, images.files)
        if missing := [image for image in images.ids if image not in album]:
            raise MissingImagesError(
                f"{describe_paths(self.folders)} has no photo for {len(missing):,} of the "
                f"{counted(len(images.ids), 'image')} ({listed(missing, 3)}), only others like "
                f"{quoted(album.photos[0].name)}; add them under their ids",
                missing,
            )
        photos = []
        for image in images.ids:
            with located(f"the photo of {quoted(image)}"):
                photos.append(album.photo_of(image))
        return photos

    def _embed(self, photos: Sequence[Path]) -> np.ndarray:
        new, faults = [photo for photo in dict.fromkeys(photos) if photo not in self._embeddings], []
        with progress_bar("Photos", len(new), shown=self._shows(len(new))) as advance:
            for photo, outcome in zip(new, self.encoder.embed_photos(new), strict=True):
                if isinstance(outcome, ParacapError):
                    faults.append(outcome)
                else:
                    self._embeddings[photo] = outcome
                advance()
        if faults:
            raise ParacapError(
                f"{len(faults):,} of the {counted(len(photos), 'photo')} cannot be read, such as {faults[0]}"
            )
        return np.stack([self._embeddings[photo] for photo in photos])
