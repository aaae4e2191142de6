"""All that a captioner knows of what writes for it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from threading import RLock
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeVar

from PIL import Image

from paracap.ahead import ahead
from paracap.bounds import Count, require
from paracap.captioning.caption import Caption
from paracap.captioning.planning import Plan
from paracap.data.records import ImageRegions
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.vision.photos import MAX_SIDE, Photo, name_of, open_photo, shrunk

Style = Literal["paragraph", "sentence", "alt-text"]
# Asked for "a detailed paragraph", a small model writes in the style of a larger one, and invents as much.
PROMPTS = {
    "paragraph": "Describe this image in detail, in short simple sentences.",
    "sentence": "Provide a one-sentence caption for the provided image.",
    "alt-text": "Describe this image in one or two short, plain sentences.",
}

Item = TypeVar("Item")
Result = TypeVar("Result")
Outcome = Caption | ParacapError  # an image's paragraph, or why it has none


class Opened(NamedTuple):
    photo: Image.Image  # upright and RGB, and smaller than `size` where that is large
    size: tuple[int, int]
    name: str
    place: int  # among the photos of the call

    @classmethod
    def of(cls, place: int, photo: Photo | ImageRegions) -> "Opened | ParacapError":
        if isinstance(photo, ImageRegions):
            raise ParacapError("Features cannot be checked. Give photos, or leave out --checker.")
        try:
            image = open_photo(photo)
        except ParacapError as error:
            return error
        return cls(shrunk(image, MAX_SIDE), image.size, name_of(photo), place)


@dataclass(frozen=True)
class View:
    """Some photos before a model, which keeps their encodings if it can."""

    backend: Any
    photos: Sequence[Opened]
    continues_text: ClassVar[bool] = False  # If not, a plan can only be put into the prompt.

    def write(self, details: bool, plans: Sequence[Plan] | None, **options: Any) -> list[Caption]:
        return list(self.backend.write([one.photo for one in self.photos], details, **options))

    def ask(self, place: int, questions: Sequence[str]) -> list[float]:
        """The probability of yes, for each question about one of the photos."""
        raise NotImplementedError

    def part(self, places: Sequence[int]) -> Self:
        return replace(self, photos=[self.photos[place] for place in places])


class Backend(ABC):
    """`options` are those of `Decoding`, and `prompt`. Without `details`, a caption has only its text."""

    model: Any  # what writes, or its name on a server
    batch_size: int  # images that are worked on at once
    takes_photos = True
    takes_prompts = True  # any prompt, and not just the one that it was trained with
    busy = RLock()  # A model may keep state between its calls, so threads take turns.

    @abstractmethod
    def settings(self, **options: Any) -> dict[str, Any]:
        """All that decides what it writes, as plain values. Wrong options are refused."""

    def look(self, photos: Sequence[Opened]) -> View:
        return View(self, photos)

    def visit(
        self, photos: Iterable[Photo], work: Callable[[View], Sequence[Result]]
    ) -> Iterator[Result | ParacapError]:
        """For each photo, in order, its result from `work` or why it has none. Any other fault is raised."""
        with ThreadPoolExecutor(1) as reader:
            opened = ahead(lambda one: reader.submit(Opened.of, *one), enumerate(photos), self.batch_size)
            for batch in self.batches(opened):
                read = [one for one in batch if isinstance(one, Opened)]
                with self.busy:
                    results = iter(work(self.look(read)) if read else ())
                yield from (next(results) if isinstance(one, Opened) else one for one in batch)

    def write(self, images: Iterable[Any], details: bool, **options: Any) -> Iterator[Outcome]:
        """An outcome for each image, as from `visit`."""
        self.settings(**options)
        return self.visit(images, lambda view: view.write(details, None, **options))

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
