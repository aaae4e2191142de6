"""The hidden log beside an output: what the model wrote for each photo, and under which settings.

It is added to before the output is, so a run that is killed loses nothing. A text that is not in it is
a person's.
"""

import hashlib
import json
import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from paracap.atomic import append, replacing
from paracap.errors import ParacapError
from paracap.vision.photos import NamedPhoto

FORMAT = 1


class Stamp(NamedTuple):
    size: int
    changed: int  # in nanoseconds
    digest: str

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            return cls(
                status.st_size, status.st_mtime_ns, hashlib.file_digest(file, "sha256").hexdigest()[:16]
            )


class Entry(NamedTuple):
    stamp: Stamp  # of the photo that the model saw
    text: str
    support: list[tuple[str, float]]  # each sentence with its own, if they were checked
    is_accepted: bool = False  # by a person, as it is


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings: dict[str, Any] | None = None
        self.written: dict[str, list[Entry]] = defaultdict(list)  # by the photo's name
        self._size: int | None = 0  # of what is kept of the file, until a text is added
        self._seen = version_of(path)
        if self._seen:
            self._read()

    def _read(self) -> None:
        try:
            header, *lines, _ = self.path.read_bytes().split(b"\n")  # A kill may have cut the last one.
            if json.loads(header)["format"] > FORMAT:
                raise ParacapError(f"{self.path} is from a later paracap. Upgrade it.")
            self.settings = json.loads(header)["settings"]
            for name, stamp, text, support, is_accepted in map(json.loads, lines):
                self.written[name].append(Entry(Stamp(*stamp), text, list(map(tuple, support)), is_accepted))
        except (KeyError, TypeError, ValueError):
            raise ParacapError(f"{self.path} is damaged. Remove it, and the texts count as yours.") from None
        self._size = sum(len(line) + 1 for line in (header, *lines))

    def is_stale(self) -> bool:
        """Whether another process has written to it."""
        return version_of(self.path) != self._seen

    def start(self, settings: dict[str, Any] | None) -> None:
        """Go on under the same settings, or else begin again. The file changes only with the first text."""
        if settings != self.settings:
            self.settings, self._size = settings, 0
            self.written.clear()

    def create(self) -> None:
        """Make the file ready for another line."""
        if self._size == 0:
            with replacing(self.path) as file:
                file.write(json.dumps({"format": FORMAT, "settings": self.settings}).encode() + b"\n")
        elif self._size is not None and not self.is_stale():
            os.truncate(self.path, self._size)
        self._size, self._seen = None, version_of(self.path)

    def add(self, name: str, entry: Entry) -> None:
        self.create()
        append(self.path, json.dumps([name, *entry]) + "\n")
        self._seen = version_of(self.path)
        self.written[name].append(entry)

    def latest(self, name: str) -> Entry | None:
        return self.written[name][-1] if self.written.get(name) else None

    def current(self, photo: NamedPhoto) -> Entry | None:
        """The latest, if the photo is still the one that the model saw. A copy has only another time."""
        with suppress(OSError):
            if entry := self.latest(photo.name):
                stamp = entry.stamp
                if stamp[:2] == version_of(photo.path) or stamp.digest == Stamp.of(photo.path).digest:
                    return entry
        return None

    def entry_of(self, name: str, text: str) -> Entry | None:
        """Where the model wrote this text."""
        return next(
            (one for one in self.written.get(name, [])[::-1] if _words(one.text) == _words(text)), None
        )

    def is_edit(self, name: str, text: str | None) -> bool:
        """Whether a person wrote this text, or cleared the model's."""
        return text is not None and bool(text or self.latest(name)) and not self.entry_of(name, text)


def _words(text: str) -> list[str]:
    """An editor may change line ends, and how accents are stored."""
    return normalize("NFC", text).split()


def version_of(path: Path) -> tuple[int, int] | None:
    """A file's size and time."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns
