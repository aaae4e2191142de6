"""The rule for every output: it goes to a new place, or over paracap's own output of the same kind.

Call `check` before slow work, so that a wrong place is refused at once, and `writing` at its end.
"""

import glob
import mmap
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from paracap.atomic import is_stream, replacing, replacing_files, reporting_failure
from paracap.errors import ParacapError


@dataclass(frozen=True)
class FileKind:
    """A file is known by its bytes, never by its name. Those of earlier releases must match too."""

    name: str  # as it ends "PATH exists and is not ..."
    pattern: bytes  # matches from the first byte; a dot also matches a line's end

    def is_own(self, path: Path) -> bool:
        if not (path.is_file() and path.stat().st_size):
            return False
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
            return bool(re.match(self.pattern, contents, re.DOTALL))

    def check(self, path: str | os.PathLike[str]) -> Path:
        """Refuse a place that holds something else or cannot be written. Return it, with `~` expanded."""
        path = Path(path).expanduser()
        with reporting_failure(path):
            if is_stream(path):
                return path
            if path.is_dir():
                raise ParacapError(f"{path} is a folder; name a file")
            if not (_is_vacant(path) or self.is_own(path)):
                raise _foreign(path, self.name)
            require_writable(path, path.resolve().parent)
        return path

    @contextmanager
    def writing(self, path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
        """A file to write, which takes its place once it is complete."""
        with replacing(self.check(path)) as file:
            yield file


@dataclass(frozen=True)
class FolderKind:
    """Files that belong together. They may join others in a folder, and those are left alone."""

    name: str
    entries: tuple[str, ...]  # globs of all that is written
    marker_file: str  # the entry whose bytes show that the others are ours
    pattern: bytes

    def is_own(self, folder: Path) -> bool:
        return FileKind(self.name, self.pattern).is_own(folder / self.marker_file)

    def check(self, folder: str | os.PathLike[str]) -> Path:
        """Refuse a folder in which something else would be replaced. Return it, with `~` expanded."""
        folder = Path(folder).expanduser()
        with reporting_failure(folder):
            if folder.exists() and not folder.is_dir():
                raise ParacapError(f"{folder} is a file; name a folder")
            taken = [path for entry in self.entries for path in folder.glob(entry) if not _is_vacant(path)]
            if taken and not self.is_own(folder):
                raise _foreign(taken[0], f"part of {self.name}")
            require_writable(folder, folder.resolve())
        return folder

    @contextmanager
    def writing(self, folder: str | os.PathLike[str]) -> Iterator[Path]:
        """An empty folder to fill, whose files take their places once all are complete."""
        with replacing_files(self.check(folder)) as partial:
            yield partial


_TEXT = rb'"(?:[^"\\]++|\\.)*+"'
PREDICTIONS = FileKind(
    "a file of paracap's predictions",
    rb'\[\n(?:\{"image_id": (?:-?\d+|%b), "caption": %b\}(?:,\n)?)*+\n\]\n\Z' % (_TEXT, _TEXT),
)
IMAGE_SCORES = FileKind("a table of paracap's scores", rb"image_id,(?:[^\r\n]*,)?prediction,signature\r\n")
REPORT = FileKind("a report of paracap's", r"<!doctype html>\n.{,5000}? · paracap</title>".encode())
SEED_SCORES = FileKind("a table that paracap reproduced", rb"row,run,seed,[^\n]*,signature\r\n")
MISSING_PHOTOS = FileKind("paracap's list of missing photos", rb"image_id,url,reason\r\n")
# A zip archive with our entry's key, as pickle spells it.
CHECKPOINT = FileKind("a checkpoint of paracap's", rb"PK\x03\x04.*?X\x07\x00\x00\x00paracap")
METRICS_LOG = FileKind("the metrics of a paracap run", rb"(\xef\xbb\xbf)?phase,epoch,step\b")
PARAGRAPHS_LOG = FileKind("the paragraphs of a paracap run", rb'\{"phase": "\w+", "epoch": \d+, "image_id": ')
# A copy with comments is someone's recipe. In a run that is being resumed, it is that run's, edited.
RUN_CONFIG = FileKind(
    "the configuration of a paracap run", rb"(?!.*\n *#)seed_everything: .*\nout: null\n.*\nckpt_path: null\n"
)
EDITED_RUN_CONFIG = FileKind(RUN_CONFIG.name, rb"(?=.*\nself_critical:)(?=.*\nwandb:).*\nckpt_path:")
SCENES = FolderKind(
    "paracap's drawn scenes",
    ("paragraphs.json", "features.tsv", "train_split.json", "val_split.json", "test_split.json", "pictures"),
    "paragraphs.json",
    rb'\[\s+\{\s+"image_id": 1,\s+"paragraph": "(There are|The picture shows|This scene has) \w+ shapes',
)


DEMO = FolderKind(
    "an earlier demo",
    ("demo.json", "scenes", "store", "run", "predictions.json", "report.html"),
    "demo.json",
    rb'\{"paracap_demo": ',
)
ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")
EXPORT = FolderKind(
    "an export of paracap's",
    ("paracap.json", "paracap.safetensors", "README.md", *ADAPTER_FILES),
    "paracap.json",
    rb'\{\s+"paracap": \{\s+"format": ',
)


def reproduced_table(name: str) -> FolderKind:
    entries = tuple(f"{glob.escape(name)}.{ending}" for ending in ("json", "md", "tex", "png"))
    pattern = rb'\{\n  "title": .*\n  "claims": .*\n  "signature": '
    return FolderKind("a table that paracap reproduced", entries, f"{name}.json", pattern)


def _is_vacant(path: Path) -> bool:
    """An empty file, as `mktemp` makes one, holds nothing to lose."""
    if path.is_dir():
        return not any(path.iterdir())
    return not path.exists() or (path.is_file() and not path.stat().st_size)


def _foreign(path: Path, kind: str) -> ParacapError:
    return ParacapError(
        f"{path} exists and is not {kind}, so it is not replaced; choose another place, or remove it yourself"
    )


def require_writable(path: Path, folder: Path) -> None:
    nearest = next(one for one in (folder, *folder.parents) if one.exists())
    if not nearest.is_dir():
        raise ParacapError(f"{path} cannot be written, since {nearest} is a file; choose another place")
    if not os.access(nearest, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise ParacapError(f"{path} cannot be written, since it is read-only; choose another place")
