"""Captioning many photos, so that the same call goes on where it stopped."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from paracap.atomic import reporting_failure
from paracap.captioning.backends.base import Backend
from paracap.captioning.destinations import Destination, Sidecars, Table
from paracap.captioning.journal import Stamp
from paracap.data.readers.formats.paths import PathLike, Paths, all_existing
from paracap.data.readers.ids import canonical_ids
from paracap.errors import ParacapError
from paracap.progress import progress_bar
from paracap.text.display import printable, quoted
from paracap.vision.photos import NamedPhoto
from paracap.vision.source import find_photos

Place = tuple[Destination, NamedPhoto]  # with the photo as that names it


class FolderResult(NamedTuple):
    written: int  # photos that the model described in this call
    kept: int  # photos that had their text already
    failures: list[str]  # each names a photo, and why it has no text


class Folder:
    """Photos with the places for their paragraphs. Making one refuses what can be refused with no model."""

    def __init__(self, paths: Paths, out: PathLike | None = None, sidecars: bool = False) -> None:
        self.photos = find_photos(all_existing(paths), name_others=True)
        self.ids = ids_of([name for name, _ in self.photos])
        self.destinations: list[Destination] = []
        self._places: dict[str, list[Place]] = defaultdict(list)
        if out:
            self._add(Table(Path(out).expanduser(), self.ids), {photo.name: photo for photo in self.photos})
        by_folder: dict[Path, dict[str, NamedPhoto]] = defaultdict(dict)
        for name, path in self.photos if sidecars else ():
            by_folder[path.parent.resolve()][name] = NamedPhoto(path.name, path)
        for own in by_folder.values():
            self._add(Sidecars(list(own.values())), own)

    def _add(self, destination: Destination, photos: dict[str, NamedPhoto]) -> None:
        self.destinations.append(destination)
        for name, photo in photos.items():
            self._places[name].append((destination, photo))

    def caption(
        self, backend: Backend, progress: bool, each: Callable[[str, str], object] | None, **options: Any
    ) -> FolderResult:
        """`each` is handed an id and its new paragraph."""
        failures = []
        with self._opened(json.loads(json.dumps(backend.settings(**options)))):
            due = [photo for photo in self.photos if self._is_due(self._places[photo.name])]
            kept, stamps = len(self.photos) - len(due), {}

            def paths() -> Iterator[Path]:
                for name, path in due:  # Before the model sees it, so that a later change shows.
                    with suppress(OSError):
                        stamps[name] = Stamp.of(path)
                    yield path

            with progress_bar("Photos", len(self.photos), done=kept, shown=progress) as advance:
                for (name, _), outcome in zip(due, backend.write(paths(), False, **options), strict=True):
                    stamp = stamps.pop(name, Stamp(0, 0, ""))
                    if isinstance(outcome, ParacapError):
                        failures.append(str(outcome))
                    else:
                        _keep(
                            [one for one in self._places[name] if not one[0].is_edited(one[1])],
                            stamp,
                            outcome.text,
                        )
                        if each:
                            each(self.ids[name], outcome.text)
                    advance()
        return FolderResult(len(due) - len(failures), kept, failures)

    def _is_due(self, places: Sequence[Place]) -> bool:
        """Whether the model must be asked. What a journal has is put where it is lacking."""
        unedited = [(destination, photo) for destination, photo in places if not destination.is_edited(photo)]
        known = next(
            filter(None, (destination.journal.current(photo) for destination, photo in places)), None
        )
        if known:
            _keep(unedited, *known)
        return not known and (bool(unedited) or not places)

    @contextmanager
    def _opened(self, settings: dict[str, Any]) -> Iterator[None]:
        with ExitStack() as held:
            for one in self.destinations:
                if isinstance(one, Table):  # A lock for each folder of sidecars would run out of files.
                    held.enter_context(_lock(one))
            for one in self.destinations:
                if one.open() and (earlier := one.journal.settings) != settings and earlier:
                    key = next(key for key in earlier | settings if earlier.get(key) != settings.get(key))
                    raise ParacapError(
                        f"{one.name}: written with the {key} {quoted(earlier.get(key))}, not "
                        f"{quoted(settings.get(key))}; use the same settings, or move that work away"
                    )
            for one in self.destinations:
                one.journal.start(settings)
                held.callback(one.flush)
            yield


def ids_of(names: Sequence[str]) -> dict[str, str]:
    """Each file's image id, by its name."""
    ids, first = canonical_ids(names), dict[str, str]()
    for name, image in zip(names, ids, strict=True):
        if image in first:
            raise ParacapError(
                f"{printable(first[image])} and {printable(name)} would both be the image {quoted(image)}; "
                "rename one"
            )
        first[image] = name
    return dict(zip(names, ids, strict=True))


def _keep(places: Sequence[Place], stamp: Stamp, text: str) -> None:
    for destination, photo in places:
        if destination.journal.written.get(photo.name, [None])[-1] != (stamp, text):
            destination.journal.add(photo.name, stamp, text)
    for destination, photo in places:
        if destination.text(photo) != text:
            destination.save(photo, text)


def _lock(table: Table) -> Any:
    with reporting_failure(table.path):
        try:
            return FileLock(f"{table.journal_path}.lock", timeout=0).acquire()
        except Timeout:
            raise ParacapError(f"another caption is writing {table.name}; wait for it") from None
