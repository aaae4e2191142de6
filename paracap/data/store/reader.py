"""Reading a store."""

import json
import os
import struct
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import lmdb

from paracap.data.readers.ids import IdIndex
from paracap.data.records import ImageRegions, Paragraph
from paracap.data.store import layout
from paracap.data.store.lmdb_handles import Handle, open_handle
from paracap.errors import ParacapError
from paracap.text.display import quoted
from paracap.text.vocabulary import Vocabulary
from paracap.text.word_rules import PTB, word_rules

Value = TypeVar("Value")


class Store:
    """A prepared data set. It holds only the manifest in memory, and may be pickled or forked."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self._file = self.path.resolve() / layout.DATA_FILE
        self._handle: Handle | None
        self._handle, manifest = self._open()
        self.format: int = manifest["format"]
        self.fingerprint: str = manifest["fingerprint"]
        self.splits: dict[str, list[str]] = manifest["splits"]
        self.feature_dim: int = manifest["feature_dim"]
        self.feature_dtype: str = manifest["feature_dtype"]
        self.feature_source: dict[str, Any] = manifest["feature_source"]
        self.has_phrases = bool(self.feature_source.get("phrases"))
        self.vocabulary = Vocabulary(manifest["vocabulary"])
        self.word_rules = word_rules(manifest.get("words", PTB.name))
        self.tagger: str = manifest["tagger"]
        self.statistics: dict[str, Any] = manifest["statistics"]
        self._paragraph_counts: dict[str, list[int]] = manifest["paragraph_counts"]

    @classmethod
    def of(cls, store: "Store | str | os.PathLike[str]") -> "Store":
        """The store itself, or the one at this path."""
        return store if isinstance(store, Store) else cls(store)

    def texts(self, image_id: str) -> list[str]:
        """The image's paragraphs as typed."""
        return [paragraph.text for paragraph in self.paragraphs(image_id)]

    @staticmethod
    def is_store(path: str | os.PathLike[str]) -> bool:
        """Whether this is a store of any format, rather than another folder or another program's LMDB."""
        file = Path(path).expanduser() / layout.DATA_FILE
        try:
            return file.is_file() and _holds_store(*_manifest_and_checksum(open_handle(file)))
        except (ParacapError, lmdb.Error):
            return False

    def regions(self, image_id: str | int) -> ImageRegions:
        """The image's regions, as float32 whatever the stored precision."""
        return self._read(layout.REGIONS_PREFIX, image_id, layout.unpack_regions)

    def paragraphs(self, image_id: str | int) -> list[Paragraph]:
        """All of the image's paragraphs, in the order of the annotations."""
        return self._read(layout.TEXT_PREFIX, image_id, layout.unpack_paragraphs)

    def phrases(self, image_id: str | int) -> list[list[str]]:
        """The words of each region's phrase."""
        if not self.has_phrases:
            raise ParacapError(f"{self.path} has no phrases for its regions; prepare it with --phrases")
        return self._read(layout.PHRASES_PREFIX, image_id, lambda record: json.loads(bytes(record)))

    def split(self, name: str) -> list[str]:
        """The ids of a split, which must have some."""
        if not self.splits.get(name):
            filled = ", ".join(split for split, ids in self.splits.items() if ids)
            raise ParacapError(f"{self.path} has no images in the split {quoted(name)}; choose from {filled}")
        return self.splits[name]

    def paragraph_counts(self, split: str) -> list[int]:
        """How many paragraphs each image of `splits[split]` has."""
        if split not in self.splits:
            raise ParacapError(
                f"{self.path} has no split {quoted(split)}; choose from {', '.join(self.splits)}"
            )
        return list(self._paragraph_counts[split])

    def find(self, spelling: object) -> str:
        """The store's id for a number, file name or path."""
        image_id = self._index.find(spelling)
        if image_id is None:
            example = next(iter(self._split_of))
            raise ParacapError(
                f"{self.path} has no image {quoted(spelling)}; its ids look like {quoted(example)}"
            )
        return image_id

    def split_of(self, image_id: str | int) -> str:
        return self._split_of[self.find(image_id)]

    def require_fingerprint(self, fingerprint: str) -> None:
        """Refuse to go on where two openings of this path found different contents."""
        if fingerprint != self.fingerprint:
            raise ParacapError(
                f"{self.path} was replaced by another store while in use; put the first back, or start again"
            )

    def __len__(self) -> int:
        return sum(map(len, self.splits.values()))

    def __repr__(self) -> str:
        counts = ", ".join(f"{len(ids):,} {split}" for split, ids in self.splits.items())
        return f"<Store {self.path}: {counts}>"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_handle": None}

    @cached_property
    def _split_of(self) -> dict[str, str]:
        return {image_id: split for split, ids in self.splits.items() for image_id in ids}

    @cached_property
    def _index(self) -> IdIndex:
        return IdIndex(self._split_of)

    def _read(self, prefix: bytes, image_id: str | int, unpack: Callable[[memoryview], Value]) -> Value:
        try:
            with self._environment().begin(buffers=True) as transaction:
                record = transaction.get(key := layout.key(prefix, str(image_id)))
                if record is None:
                    record = transaction.get(key := layout.key(prefix, self.find(image_id)))
                if record is None:
                    raise ValueError("its record is missing")
                return unpack(layout.verified(key, record) if self.format > 1 else record)
        except (lmdb.Error, struct.error, TypeError, ValueError) as error:
            raise ParacapError(
                f"{self.path} is damaged at image {quoted(image_id)} ({error}); copy or prepare it again"
            ) from error

    def _environment(self) -> lmdb.Environment:
        if self._handle is None or not self._handle.is_usable:
            handle, manifest = self._open()
            self.require_fingerprint(manifest["fingerprint"])
            self._handle = handle
        return self._handle.environment

    def _open(self) -> tuple[Handle, dict[str, Any]]:
        if not self._file.parent.exists():
            raise ParacapError(
                f"{self.path} does not exist; check the path, or make it with `paracap prepare`"
            )
        handle = open_handle(self._file) if self._file.is_file() else None
        try:
            text, checksum = _manifest_and_checksum(handle) if handle else (b"", None)
        except lmdb.Error as error:
            raise ParacapError(f"{self.path} is damaged ({error}); copy or prepare it again") from error
        if handle is None or not _holds_store(text, checksum):
            cause = "not a paracap store, or is damaged" if handle else "not a paracap store"
            raise ParacapError(f"{self.path} is {cause}; make one with `paracap prepare`")
        manifest = _parsed(text)
        if manifest and manifest["format"] > layout.FORMAT:
            raise ParacapError(
                f"{self.path} is a store of format {manifest['format']}, newer than this paracap reads "
                f"({layout.FORMAT}); upgrade paracap, or prepare the store again"
            )
        is_unchecked = manifest and manifest["format"] == 1 and checksum is None
        if not (manifest and (is_unchecked or checksum == layout.checksum(layout.MANIFEST_KEY, text))):
            raise ParacapError(
                f"{self.path} is damaged in its manifest (its checksum is wrong); copy or prepare it again"
            )
        return handle, manifest


def _manifest_and_checksum(handle: Handle) -> tuple[bytes, bytes | None]:
    with handle.environment.begin() as transaction:
        return transaction.get(layout.MANIFEST_KEY, b""), transaction.get(layout.MANIFEST_CHECKSUM_KEY)


def _holds_store(manifest: bytes, checksum: bytes | None) -> bool:
    """A damaged one counts, so that `prepare` may replace it."""
    return checksum is not None or _parsed(manifest) is not None


def _parsed(text: bytes) -> dict[str, Any] | None:
    try:
        manifest = json.loads(text)
    except ValueError:
        return None
    return manifest if isinstance(manifest, dict) and isinstance(manifest.get("format"), int) else None
