"""What a metric of one's own gives, and is given."""

import hashlib
import inspect
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from numpy.typing import ArrayLike

from paracap.errors import ParacapError
from paracap.metrics.measure import Measure


@dataclass(frozen=True)
class ScoredImages:
    """Each image's id, and its references as typed; those lists are empty where none were given."""

    ids: Sequence[str]
    references: Sequence[Sequence[str]]
    files: Mapping[str, str] = field(default_factory=dict)  # by id, where the texts name the photos' files


@dataclass(frozen=True)
class Marks:
    """For each paragraph, the (start, end) of some parts of its text."""

    spans: Sequence[Sequence[tuple[int, int]]]


class MissingImagesError(ParacapError):
    """A metric lacks what it needs for the images `ids`, which `--subset` leaves out."""

    def __init__(self, message: str, ids: Collection[str] = ()) -> None:
        super().__init__(message)
        self.ids = ids


class Metric(ABC):
    """Subclass it and give `score`. It then serves validation, `score`, `compare` and `reproduce`."""

    # For all of its keys, or for the named ones.
    lower_is_better: bool | Collection[str] = False
    needs_references = True

    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        metric = super().__new__(cls)
        vars(metric)["_arguments"] = args, kwargs
        return metric

    def __init__(self) -> None:  # noqa: B027
        """A subclass may take any arguments."""

    @abstractmethod
    def score(
        self, paragraphs: Sequence[str], images: ScoredImages
    ) -> Mapping[str, ArrayLike | Measure | Marks]:
        """Under each key, one value for each paragraph, whose mean is the corpus's score; or a `Measure`."""

    def check(self, images: ScoredImages) -> None:  # noqa: B027
        """Raise `ParacapError` for images that cannot be scored. Called before any training or scoring."""

    def signature(self, images: ScoredImages) -> Mapping[str, str]:
        """Its fields in the scores' signature: by default its class, and a digest of its arguments."""
        spec = self.spec()
        settings = json.dumps(spec["init_args"], sort_keys=True, default=_name_of, skipkeys=True)
        return {"metric": spec["class_path"] + (f"-{digest([settings])}" if spec["init_args"] else "")}

    def spec(self) -> dict[str, Any]:
        """How a recipe would name it, with the arguments that it was made with."""
        kind, (args, kwargs) = type(self), self._arguments
        names = list(inspect.signature(kind.__init__).parameters)[1:]
        arguments = dict(zip(names, args, strict=False)) | kwargs
        return {"class_path": f"{kind.__module__}.{kind.__qualname__}", "init_args": arguments}


def digest(texts: Iterable[str]) -> str:
    """A short name for some texts, whatever their order and the file they came from."""
    return hashlib.sha256(json.dumps(sorted(texts)).encode()).hexdigest()[:8]


def _name_of(value: object) -> object:
    """Of an argument that JSON lacks. Its `repr` may hold an address, which differs from run to run."""
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else type(value).__name__
