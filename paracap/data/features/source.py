"""What `prepare` asks of anything that supplies regions."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol, runtime_checkable

from paracap.data.records import NamedRegions

Wanted = Callable[[str], bool]
"""Given an image as a source spells it, says whether its regions are worth reading or computing."""


@runtime_checkable
class RegionSource(Protocol):
    """Feature files are one source; a network run over photos can be another. `str` names it in messages."""

    @property
    def description(self) -> dict[str, Any]:
        """JSON that becomes the store's `feature_source`."""

    @property
    def resume_key(self) -> str | None:
        """Text that changes whenever the regions would. With one, an interrupted `prepare` keeps its work."""

    def read(self, wanted: Wanted) -> Iterator[NamedRegions]:
        """The regions of each wanted image, in any order."""
