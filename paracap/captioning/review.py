"""Reading and correcting a folder's paragraphs, in the files that `caption` writes."""

import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from paracap.captioning.captioner import Captioner
from paracap.captioning.destinations import SIDECAR_JOURNAL
from paracap.captioning.folder import Folder, FolderResult
from paracap.captioning.journal import Entry, Stamp
from paracap.data.readers.formats.paths import PathLike, existing
from paracap.errors import ParacapError
from paracap.text.display import listed, printable, quoted
from paracap.vision.photos import photos_in

State = Literal["no paragraph", "not reviewed", "accepted", "edited"]


class Item(NamedTuple):
    name: str  # the photo's path within the folder
    path: Path
    text: str
    state: State
    support: dict[str, float]  # of each sentence that the model wrote, if they were checked

    @property
    def is_reviewed(self) -> bool:
        return self.state in ("accepted", "edited")


class Review:
    """Each change is saved at once, also while the folder is being captioned.

    Args:
        folder: The photos, at any depth.
        table: The `.json`, `.jsonl` or `.csv` file of their paragraphs. By default the folder's own, or else
            its sidecars, or else a new `metadata.jsonl`.
        sidecars: The paragraph of `x.jpg` is in `x.txt`.
    """

    def __init__(self, folder: PathLike, table: PathLike | None = None, sidecars: bool = False) -> None:
        self.path = existing(folder)
        if not self.path.is_dir():
            raise ParacapError(f"{printable(self.path)} is a file; name a folder of photos")
        self.table, self.sidecars = (table, sidecars) if table or sidecars else _files_in(self.path)
        self.reload()

    def reload(self) -> None:
        """Look for new photos."""
        folder = Folder(self.path, self.table, self.sidecars)
        for destination in folder.destinations:
            destination.open()
        self._folder, self._paths = folder, dict(folder.photos)

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, name: str) -> Item:
        if name not in self._paths:
            raise ParacapError(f"{printable(self.path)} has no photo {quoted(name)}")
        with self._folder.lock:
            places = self._folder.places[name]
            for destination, _ in places:
                destination.refresh()
            edited = [(one, photo) for one, photo in places if one.is_edited(photo)]
            destination, photo = (edited or places)[0]
            text = destination.text(photo) or ""
            entry = destination.journal.entry_of(photo.name, text) or destination.journal.latest(photo.name)
        state: State = "edited" if edited else "not reviewed" if text else "no paragraph"
        if state == "not reviewed" and entry and entry.is_accepted:
            state = "accepted"
        return Item(name, self._paths[name], text, state, dict(entry.support) if entry else {})

    def __iter__(self) -> Iterator[Item]:
        return map(self.__getitem__, self.names(weakest_first=False))

    def names(self, weakest_first: bool = True) -> list[str]:
        """By the support of the model's weakest sentence, which no edit changes, or else by name."""

        def weakest(name: str) -> float:
            destination, photo = self._folder.places[name][0]
            entry = destination.journal.latest(photo.name)
            return min((value for _, value in entry.support), default=1) if entry else 2

        with self._folder.lock:
            for destination in self._folder.destinations:
                destination.refresh()
            return sorted(self._paths, key=weakest) if weakest_first else list(self._paths)

    def save(self, name: str, text: str) -> None:
        """A person's text. If it is the model's own, that counts as accepted."""
        with self._folder.lock:
            for destination, photo in self._folder.places[self[name].name]:
                if entry := destination.journal.entry_of(photo.name, text):
                    destination.journal.add(photo.name, entry._replace(is_accepted=True))
                if (destination.text(photo) or "") != text.strip():
                    destination.overwrite(photo, text.strip())

    def accept(self, name: str) -> None:
        self.save(name, self[name].text)

    def write_again(self, name: str, captioner: Captioner) -> Item:
        """Another paragraph. It takes the place of the model's, but not of one that was reviewed."""
        before = self[name]
        self._folder.start(captioner.author.settings())
        another: dict[str, Any] = {"method": "sample", "temperature": 0.6, "seed": secrets.randbits(31)}
        stamp, caption = (
            Stamp.of(before.path),
            captioner.caption(before.path, **another if before.text else {}),
        )
        if self[name].is_reviewed:
            return Item(name, before.path, caption.text, "not reviewed", dict(caption.supported))
        self._folder.keep(name, Entry(stamp, caption.text, caption.supported))
        self._folder.flush()
        return self[name]

    def caption(self, captioner: Captioner, each: Callable[[str, str], object] | None = None) -> FolderResult:
        """As `Captioner.caption_folder`, until `stop`."""
        try:
            return self._folder.caption(captioner.author, each=each)
        finally:
            self._folder.stopping.clear()

    def stop(self) -> None:
        """From another thread. The photos that the model has begun are finished."""
        self._folder.stopping.set()
        self._folder.flush()


def _files_in(folder: Path) -> tuple[Path | None, bool]:
    """Its table, and whether it has sidecars."""
    named = (folder / journal.stem[1:] for journal in folder.glob(".*.paracap"))
    tables = sorted(filter(Path.is_file, named))
    if len(tables) > 1:
        raise ParacapError(
            f"{printable(folder)} has {listed([one.name for one in tables])}; name one as --table"
        )
    if tables:
        return tables[0], any(folder.rglob(SIDECAR_JOURNAL))
    has_sidecars = any(path.with_suffix(".txt").is_file() for _, path in photos_in(folder))
    return None if has_sidecars else folder / "metadata.jsonl", has_sidecars
