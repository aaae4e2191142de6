"""Where a folder's paragraphs are kept: in one table, or each in a text file beside its photo."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from paracap.atomic import is_stream, replacing
from paracap.captioning.journal import Journal, version_of
from paracap.captioning.records import Record, encoded, read_records
from paracap.data.readers.formats.text_files import read_contents
from paracap.errors import ParacapError
from paracap.outputs import PREDICTIONS, require_writable
from paracap.text.display import printable
from paracap.vision.photos import NamedPhoto

SIDECAR_JOURNAL = ".captions.paracap"
_OWN_KEYS = {"image_id", "caption", "file_name"}
_PAUSE = 2  # seconds between two writings of a table, at the least


class Destination(ABC):
    """Making one refuses what can be refused, and writes nothing. A person's text is never replaced."""

    name: str
    journal_path: Path
    journal: Journal

    @abstractmethod
    def open(self) -> bool:
        """Read the journal and what is there. Return whether that holds work under the journal's settings."""

    @abstractmethod
    def text(self, photo: NamedPhoto) -> str | None: ...

    @abstractmethod
    def save(self, photo: NamedPhoto, text: str) -> None: ...

    @abstractmethod
    def overwrite(self, photo: NamedPhoto, text: str) -> None:
        """At once and whatever is there, as a person does."""

    def flush(self) -> None:  # noqa: B027
        """Write what `save` has held back."""

    def refresh(self) -> None:
        """Read what others have written since it was opened."""
        if self.journal.is_stale():
            self.journal = Journal(self.journal_path)

    def is_edited(self, photo: NamedPhoto) -> bool:
        return self.journal.is_edit(photo.name, self.text(photo))


class Table(Destination):
    def __init__(self, path: Path, ids: dict[str, str]) -> None:
        """`ids` has each photo's, by its name."""
        self.path, self.name, self.ids = path, printable(path), ids
        self.journal_path = journal_of(path)
        if is_stream(path):
            raise ParacapError(f"{self.name} is no file, so no run could go on from it; name a file")
        if not self._is_own():
            PREDICTIONS.check(path)
        require_writable(path, path.resolve().parent)
        if path.suffix.lower() == ".csv" and (odd := [one for one in ids if not one.isprintable()]):
            raise ParacapError(f"a CSV cannot hold the name {printable(odd[0])}; rename it, or write .jsonl")
        self._records: dict[str, Record] = {}
        self._unsaved: dict[str, str] = {}
        self._seen: tuple[int, int] | None = None
        self._due = 0.0

    def open(self) -> bool:
        self.journal = Journal(self.journal_path)
        if self._is_own():
            self._read()
        else:  # Whoever removes the table wants it written anew.
            self.journal.start(None)
            self._records, self._seen = {}, version_of(self.path)
        return bool(self._records)

    def text(self, photo: NamedPhoto) -> str | None:
        return self._unsaved.get(photo.name, self._records.get(photo.name, {}).get("caption"))

    def save(self, photo: NamedPhoto, text: str) -> None:
        self._unsaved[photo.name] = text
        if time.monotonic() > self._due:
            self.flush()

    def overwrite(self, photo: NamedPhoto, text: str) -> None:
        self.refresh()
        self.journal.create()  # which marks the table as ours
        self._unsaved.pop(photo.name, None)
        self._set(photo.name, text)
        self._write()

    def flush(self) -> None:
        self._reread()
        outdated = (
            record.get("support") and not self._support(name) for name, record in self._records.items()
        )
        if (
            self._unsaved
            or not self._records.keys() <= self.ids.keys()
            or (self._has_support and any(outdated))
        ):
            self._write()

    def refresh(self) -> None:
        super().refresh()
        self._reread()

    def _write(self) -> None:
        started, records, is_edit = time.monotonic(), self._records, self.journal.is_edit
        for name, text in self._unsaved.items():
            if not is_edit(name, records.get(name, {}).get("caption")):
                self._set(name, text)
        for name in records if self._has_support else ():
            records[name]["support"] = self._support(name)
        rows = [records[name] | {"image_id": image} for name, image in self.ids.items() if name in records]
        # Of a photo that has gone, the model's text stays in the journal, and a person's work stays here.
        own = _OWN_KEYS | ({"support"} if self._has_support else set())
        rows += [
            {"image_id": name} | record
            for name, record in records.items()
            if name not in self.ids and (is_edit(name, record["caption"]) or record.keys() - own)
        ]
        with replacing(self.path) as file:
            file.write(encoded(rows, self.path))
        self._unsaved, self._seen = {}, version_of(self.path)
        self._due = time.monotonic() + max(_PAUSE, 20 * (time.monotonic() - started))

    def _set(self, name: str, text: str) -> None:
        record = {"image_id": "", "caption": "", "file_name": name} | self._records.get(name, {})
        self._records[name] = record | {"caption": text}

    @property
    def _has_support(self) -> bool:
        return bool(self.journal.settings and self.journal.settings.get("check"))

    def _support(self, name: str) -> list[float]:
        """A person's text has none."""
        entry = self.journal.entry_of(name, self._records[name]["caption"])
        return [value for _, value in entry.support] if entry else []

    def _is_own(self) -> bool:
        return self.journal_path.exists() and self.path.is_file()

    def _reread(self) -> None:
        if version_of(self.path) not in (None, self._seen):  # A person has saved it meanwhile.
            self._read()

    def _read(self) -> None:
        seen = version_of(self.path)
        self._records, self._seen = read_records(self.path) if self.path.stat().st_size else {}, seen


class Sidecars(Destination):
    """`x.txt` beside `x.jpg`. Each folder has its own journal, so any choice of photos finds it."""

    def __init__(self, photos: Sequence[NamedPhoto]) -> None:
        """`photos` lie in one folder, and are named by their files."""
        self.folder = photos[0].path.parent
        self.name = f"the texts in {printable(self.folder)}"
        self.journal_path = self.folder / SIDECAR_JOURNAL
        require_writable(self.folder, self.folder)
        owners: dict[str, Path] = {}
        for _, path in photos:  # Some disks ignore case.
            if (other := owners.setdefault(path.stem.casefold(), path)) != path:
                raise ParacapError(
                    f"{printable(other)} and {printable(path)} would share one .txt; rename one"
                )
            if len(os.fsencode(_sidecar(path).name)) > 255 or _sidecar(path).is_dir():
                raise ParacapError(f"{printable(_sidecar(path))} cannot be a text file; rename its photo")

    def open(self) -> bool:
        self.journal = Journal(self.journal_path)
        photos = (NamedPhoto(name, self.folder / name) for name in self.journal.written)
        return any(not self.is_edited(photo) and self.text(photo) for photo in photos)

    def is_edited(self, photo: NamedPhoto) -> bool:
        try:
            return super().is_edited(photo)
        except ParacapError:  # What cannot be read is not ours.
            return True

    def text(self, photo: NamedPhoto) -> str | None:
        if not (path := _sidecar(photo.path)).exists():
            return None
        try:
            return path.read_text("utf-8-sig").strip()
        except UnicodeError:  # A person has saved it, and it is read as `prepare` would.
            return read_contents(path).text.strip()

    def save(self, photo: NamedPhoto, text: str) -> None:
        if not self.is_edited(photo):  # A person may have begun since the run did.
            self.overwrite(photo, text)

    def overwrite(self, photo: NamedPhoto, text: str) -> None:
        with replacing(_sidecar(photo.path)) as file:
            file.write(f"{text}\n".encode(errors="replace"))


def journal_of(table: Path) -> Path:
    return table.expanduser().parent / f".{table.name}.paracap"


def _sidecar(photo: Path) -> Path:
    return photo.with_suffix(".txt")
