"""Folders of photos as a `RegionSource` for `prepare`."""

import hashlib
import json
import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from paracap.data.features.source import Wanted
from paracap.data.readers.formats.paths import PathLike, Paths, all_existing, describe_paths
from paracap.data.records import NamedRegions
from paracap.errors import ParacapError
from paracap.text.display import counted, printable
from paracap.vision import DEFAULT_EXTRACTOR
from paracap.vision.photos import NamedPhoto, open_photo, photos_in

if TYPE_CHECKING:
    from paracap.vision.extractor import Extractor

log = logging.getLogger(__name__)


class PhotoFiles:
    """Photos, or folders of them at any depth. The extractor is not loaded until it is needed."""

    def __init__(
        self,
        paths: Paths,
        extractor: PathLike = DEFAULT_EXTRACTOR,
        regions: int | None = None,
        device: str | None = None,
        bfloat16: bool = False,
    ) -> None:
        self.paths = all_existing(paths)
        self.photos = find_photos(self.paths)
        self._settings = extractor, regions, device, None, bfloat16

    def __str__(self) -> str:
        return describe_paths(self.paths)

    @cached_property
    def extractor(self) -> "Extractor":
        from paracap.vision.extractor import Extractor

        return Extractor(*self._settings)

    @property
    def description(self) -> dict[str, Any]:
        return self.extractor.source

    @property
    def resume_key(self) -> str:
        stamps = [(name, _stamp(path)) for name, path in self.photos]
        return hashlib.sha256(json.dumps([self.description, stamps]).encode()).hexdigest()

    def read(self, wanted: Wanted) -> Iterator[NamedRegions]:
        return read_photos([photo for photo in self.photos if wanted(photo.name)], self.extractor)


def read_photos(photos: Sequence[NamedPhoto], extractor: "Extractor") -> Iterator[NamedRegions]:
    """The regions of each. An unreadable one is named, and the rest go on."""
    for (name, path), outcome in zip(photos, extractor.extract(path for _, path in photos), strict=True):
        if isinstance(outcome, ParacapError):
            log.warning("Skipped %s.", outcome)
        else:
            yield NamedRegions(name, outcome.regions, printable(path))


def require_readable(paths: Sequence[Path]) -> None:
    """Decoding takes a small share of the time that extraction does, which a mended photo starts again."""
    faults = []
    for path in paths:
        try:
            open_photo(path)
        except ParacapError as error:
            faults.append(str(error))
    if faults:
        raise ParacapError(
            f"{counted(len(faults), 'photo')} cannot be read; mend that, or leave such images out with "
            "--skip-missing:\n  " + "\n  ".join(faults[:20] + ["..."] * (len(faults) > 20))
        )


def find_photos(paths: list[Path], name_others: bool = False) -> list[NamedPhoto]:
    """Every photo once. Among several folders, a photo's name starts with that of its own."""
    if not paths:
        raise ParacapError("no photos were named; pass their folder with --images")
    photos: dict[Path, NamedPhoto] = {}
    for path in paths:
        found = photos_in(path, name_others)
        if not found:
            raise ParacapError(f"{path} holds no photos; they should end in .jpg, .png, .webp or the like")
        for name, file in found:
            photos.setdefault(file.absolute(), NamedPhoto(name if len(paths) == 1 else file.as_posix(), file))
    return list(photos.values())


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:  # Such as a dead link, which `read` names.
        return None
    return status.st_size, status.st_mtime_ns
