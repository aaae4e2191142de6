"""All that a captioner knows of what writes for it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from paracap.captioning.caption import Caption
from paracap.data.records import ImageRegions
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.vision.photos import Photo

# Shorter requests get some 20 words, and the rest would be filler.
PROMPT = "Write a detailed paragraph about what you see."

Outcome = Caption | ParacapError  # an image's paragraph, or why it has none


class Backend(ABC):
    """`options` are those of `Decoding`, and `prompt`. Without `details`, a caption has only its text."""

    model: Any  # what writes, or its name on a server
    batch_size: int  # images that are worked on at once
    takes_photos = True

    @abstractmethod
    def write(
        self, images: Iterable[Photo | ImageRegions], details: bool, **options: Any
    ) -> Iterator[Outcome]:
        """An outcome for each image, in order. A fault that is not one image's is raised."""

    def write_stored(
        self, store: Store, ids: Sequence[str], details: bool, **options: Any
    ) -> Iterator[Caption]:
        """The same for images of a store."""
        self.check_store(store)
        raise NotImplementedError

    def check_store(self, store: Store) -> None:
        """Refuse a store, unless `write_stored` takes it."""
        raise ParacapError(
            f"{store.path} holds features, and this model needs the photos. Name their folder."
        )

    def check_features(self, size: int, origin: object) -> None:
        """Refuse regions of this feature size, unless `write` takes them."""
        raise ParacapError(f"{origin} holds features, and this model needs photos.")
