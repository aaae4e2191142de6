"""Captioning many photos, so that the same call goes on where it stopped."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from threading import Event, RLock
from typing import Any, NamedTuple

from paracap.atomic import exclusive
from paracap.captioning.author import Author
from paracap.captioning.backends.base import Backend
from paracap.captioning.destinations import Destination, Sidecars, Table
from paracap.captioning.journal import Entry, Stamp
from paracap.data.readers.formats.paths import PathLike, Paths, all_existing
from paracap.data.readers.ids import canonical_ids
from paracap.errors import ParacapError
from paracap.progress import progress_bar
from paracap.text.display import printable, quoted
from paracap.vision.photos import NamedPhoto
from paracap.vision.source import find_photos

Place = tuple[Destination, NamedPhoto]  # with the photo as that names it
_NO_STAMP = Stamp(0, 0, "")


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
        self.places: dict[str, list[Place]] = defaultdict(list)
        self.lock, self.stopping = RLock(), Event()  # for a person who reviews while the model works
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
            self.places[name].append((destination, photo))

    def caption(
        self,
        author: Author | Backend,
        progress: bool = False,
        each: Callable[[str, str], object] | None = None,
        **options: Any,
    ) -> FolderResult:
        """`each` is handed an id and its new paragraph."""
        failures: list[str] = []
        with self._writing(author.settings(**options)):
            due = [photo for photo in self.photos if self._is_due(self.places[photo.name])]
            kept, written, stamps = len(self.photos) - len(due), 0, {}

            def paths() -> Iterator[Path]:
                for name, path in takewhile(lambda _: not self.stopping.is_set(), due):
                    with suppress(OSError):  # Before the model sees it, so that a later change shows.
                        stamps[name] = Stamp.of(path) if self.destinations else _NO_STAMP
                    yield path

            with progress_bar("Photos", len(self.photos), done=kept, shown=progress) as advance:
                for outcome, (name, _) in zip(author.write(paths(), False, **options), due, strict=False):
                    stamp = stamps.pop(name, _NO_STAMP)
                    if isinstance(outcome, ParacapError):
                        failures.append(str(outcome))
                    else:
                        self.keep(name, Entry(stamp, outcome.text, outcome.supported))
                        written += 1
                        if each:
                            each(self.ids[name], outcome.text)
                    advance()
        return FolderResult(written, kept, failures)

    def keep(self, name: str, entry: Entry) -> None:
        """Wherever no person has written."""
        with self.lock:
            _keep([one for one in self.places[name] if not one[0].is_edited(one[1])], entry)

    def _is_due(self, places: Sequence[Place]) -> bool:
        """Whether the model must be asked. What a journal has is put where it is lacking."""
        with self.lock:
            unedited = [(one, photo) for one, photo in places if not one.is_edited(photo)]
            if known := next(filter(None, (one.journal.current(photo) for one, photo in places)), None):
                _keep(unedited, known)
        return not known and (bool(unedited) or not places)

    def start(self, settings: dict[str, Any]) -> None:
        """Open the destinations for a model with these settings, unless they hold another's work."""
        settings = json.loads(json.dumps(settings))
        with self.lock:
            for one in self.destinations:
                if one.open() and (earlier := one.journal.settings) != settings and earlier:
                    key = next(key for key in earlier | settings if earlier.get(key) != settings.get(key))
                    raise ParacapError(
                        f"{one.name}: written with the {key} {quoted(earlier.get(key))}, not "
                        f"{quoted(settings.get(key))}; use the same settings, or move that work away"
                    )
            for one in self.destinations:
                one.journal.start(settings)

    @contextmanager
    def _writing(self, settings: dict[str, Any]) -> Iterator[None]:
        with ExitStack() as held:
            for one in self.destinations:
                if isinstance(one, Table):  # A lock for each folder of sidecars would run out of files.
                    refusal = f"another caption is writing {one.name}; wait for it"
                    held.enter_context(exclusive(Path(f"{one.journal_path}.lock"), refusal))
            self.start(settings)
            held.callback(self.flush)
            yield

    def flush(self) -> None:
        with self.lock:
            for one in self.destinations:
                one.flush()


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


def _keep(places: Sequence[Place], entry: Entry) -> None:
    for destination, photo in places:
        if destination.journal.latest(photo.name) != entry:
            destination.journal.add(photo.name, entry)
    for destination, photo in places:
        if destination.text(photo) != entry.text:
            destination.save(photo, entry.text)
