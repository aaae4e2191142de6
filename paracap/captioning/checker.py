"""The models that a sentence is checked with."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from paracap.captioning.backends.base import Backend, Opened, View
from paracap.captioning.checking import supports
from paracap.captioning.objects import Detections
from paracap.errors import ParacapError

if TYPE_CHECKING:
    from paracap.vision.detector import Detector


class Checker:
    """A model that answers questions, and perhaps a detector. Each is loaded at its first use."""

    def __init__(
        self, backend: Callable[[], Backend], detector: "Callable[[], Detector | None] | None"
    ) -> None:
        self._backend, self._detector = backend, detector

    @cached_property
    def backend(self) -> Backend:
        return self._backend()

    @cached_property
    def detector(self) -> "Detector | None":
        return self._detector() if self._detector else None

    def identity(self) -> dict[str, Any]:
        return {
            "checker": self.backend.settings()["model"],
            "detector": self.detector.files.digest if self.detector else "none",
        }

    def look(self, view: View) -> View:
        """The writer's own view has the photos' encodings already."""
        return view if view.backend is self.backend else self.backend.look(view.photos)

    def detect(self, opened: Opened) -> Detections:
        return self.detector(opened.photo) if self.detector else {}

    def supports(self, photos: Sequence[Path], sentences: Sequence[Sequence[str]]) -> Iterator[list[float]]:
        """For each photo, those of its sentences."""

        def check(view: View) -> list[list[float]]:
            return [
                supports(sentences[one.place], partial(view.ask, place), self.detect(one))
                for place, one in enumerate(view.photos)
            ]

        self.identity()  # loads the models, which two threads must not do at once
        for outcome in self.backend.visit(photos, check):
            if isinstance(outcome, ParacapError):
                raise outcome
            yield outcome
