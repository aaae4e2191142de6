"""Images' photos in an image-text encoder's space, each encoded once."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from paracap.data.readers.formats.paths import PathLike, Paths, all_existing
from paracap.errors import ParacapError
from paracap.metrics.base import ScoredImages
from paracap.progress import progress_bar
from paracap.text.display import counted
from paracap.vision import DEFAULT_ENCODER
from paracap.vision.album import photos_of
from paracap.vision.devices import Device
from paracap.vision.image_text import ImageTextEncoder


class EmbeddedPhotos:
    def __init__(self, folders: Paths, encoder: PathLike | None = None, device: Device = None) -> None:
        self.folders = all_existing(folders)
        self.device = device
        self._name = encoder or DEFAULT_ENCODER
        self._embeddings: dict[Path, np.ndarray] = {}

    @cached_property
    def encoder(self) -> ImageTextEncoder:
        return ImageTextEncoder(self._name, self.device)

    def find(self, images: ScoredImages) -> list[Path]:
        return photos_of(self.folders, images)

    def embed(self, photos: Sequence[Path], progress: bool = False) -> np.ndarray:
        new, faults = [photo for photo in dict.fromkeys(photos) if photo not in self._embeddings], []
        with progress_bar("Photos", len(new), shown=progress and bool(new)) as advance:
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
