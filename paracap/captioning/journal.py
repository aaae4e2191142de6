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


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings: dict[str, Any] | None = None
        self.written: dict[str, list[tuple[Stamp, str]]] = defaultdict(list)  # by the photo's name
        self._size: int | None = 0  # of what is kept of the file, until a text is added
        if path.exists():
            self._read()

    def _read(self) -> None:
        try:
            header, *lines, _ = self.path.read_bytes().split(b"\n")  # A kill may have cut the last one.
            if json.loads(header)["format"] > FORMAT:
                raise ParacapError(f"{self.path} is from a later paracap. Upgrade it.")
            self.settings = json.loads(header)["settings"]
            for name, stamp, text in map(json.loads, lines):
                self.written[name].append((Stamp(*stamp), text))
        except (KeyError, TypeError, ValueError):
            raise ParacapError(f"{self.path} is damaged. Remove it, and the texts count as yours.") from None
        self._size = sum(len(line) + 1 for line in (header, *lines))

    def start(self, settings: dict[str, Any]) -> None:
        """Go on under the same settings, or else begin again. The file changes only with the first text."""
        if settings != self.settings:
            self.settings, self._size = settings, 0
            self.written.clear()

    def add(self, name: str, stamp: Stamp, text: str) -> None:
        if self._size == 0:
            with replacing(self.path) as file:
                file.write(json.dumps({"format": FORMAT, "settings": self.settings}).encode() + b"\n")
        elif self._size is not None:
            os.truncate(self.path, self._size)
        self._size = None
        append(self.path, json.dumps([name, stamp, text]) + "\n")
        self.written[name].append((stamp, text))

    def current(self, photo: NamedPhoto) -> tuple[Stamp, str] | None:
        """The model's text, if the photo is still the one that it saw. A copy has only another time."""
        with suppress(OSError):
            for stamp, text in self.written.get(photo.name, [])[-1:]:
                status = photo.path.stat()
                if (
                    stamp[:2] == (status.st_size, status.st_mtime_ns)
                    or stamp.digest == Stamp.of(photo.path).digest
                ):
                    return stamp, text
        return None

    def is_edit(self, name: str, text: str | None) -> bool:
        """Whether a person wrote this text, or cleared the model's."""
        own = [" ".join(one.split()) for _, one in self.written.get(name, [])]
        return text is not None and bool(text or own) and " ".join(text.split()) not in own
