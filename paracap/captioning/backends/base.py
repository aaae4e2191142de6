"""All that a captioner knows of what writes for it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from paracap.bounds import Count, require
from paracap.captioning.caption import Caption
from paracap.data.records import ImageRegions
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.vision.photos import Photo

# Shorter requests get some 20 words, and the rest would be filler.
PROMPT = "Write a detailed paragraph about what you see."

Item = TypeVar("Item")
Outcome = Caption | ParacapError  # an image's paragraph, or why it has none


class Backend(ABC):
    """`options` are those of `Decoding`, and `prompt`. Without `details`, a caption has only its text."""

    model: Any  # what writes, or its name on a server
    batch_size: int  # images that are worked on at once
    takes_photos = True

    @abstractmethod
    def settings(self, **options: Any) -> dict[str, Any]:
        """All that decides what it writes, as plain values. Wrong options are refused."""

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

    def batches(self, images: Iterable[Item]) -> Iterator[list[Item]]:
        require(Count, batch_size=self.batch_size)
        remaining = iter(images)
        while batch := list(islice(remaining, self.batch_size)):
            yield batch

    def check_store(self, store: Store) -> None:
        """Refuse a store, unless `write_stored` takes it."""
        raise ParacapError(
            f"{store.path} holds features, and this model needs the photos. Name their folder."
        )

    def check_features(self, size: int, origin: object) -> None:
        """Refuse regions of this feature size, unless `write` takes them."""
        raise ParacapError(f"{origin} holds features, and this model needs photos.")
