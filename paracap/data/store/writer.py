"""Writing a store, so that it appears complete or not at all.

It is built in a hidden folder beside its place and published by one rename.
"""

import hashlib
import os
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import lmdb

from paracap.atomic import exclusive, reporting_failure
from paracap.data.readers.formats.paths import is_system_file
from paracap.data.records import ImageRegions, Paragraph
from paracap.data.store import layout
from paracap.data.store.lmdb_handles import used_bytes
from paracap.data.store.reader import Store
from paracap.errors import ParacapError

_FIRST_MAP_BYTES = 16 * 2**20
_COMMIT_BYTES = 32 * 2**20  # LMDB keeps a transaction's pages in memory until it commits.
_DRAFT_FILE = "draft"  # Not the data file's name, so that the hidden folder is never taken for a store.
_RESUME_FILE = "resume"


class StoreWriter:
    """A context manager. Unless `publish` is reached, whatever is at `out` stays as it was.

    With a `resume_key`, an unfinished draft is kept, and the next writer with the same key starts with its
    regions. The key must therefore change with anything that changes them.
    """

    def __init__(self, out: Path, resume_key: str | None = None) -> None:
        _refuse_to_overwrite(out)
        self._name = out
        self._out = out.resolve()
        self._resume_key = None if resume_key is None else f"{layout.FORMAT} {resume_key}"
        # A rename cannot cross file systems, as it would into a mounted volume.
        inside = self._out.is_dir() and (
            os.path.ismount(self._out) or not os.access(self._out.parent, os.W_OK)
        )
        self._scratch = (self._out if inside else self._out.parent) / f".{self._out.name}.partial"
        self._lock = ExitStack()
        self._pending: dict[bytes, bytes] = {}
        self._pending_bytes = 0
        self._checksums: dict[bytes, int] = {}
        self._is_published = False
        self.shapes: dict[str, tuple[int, int]] = {}
        """Regions and feature size of each image whose regions are in."""

    def __enter__(self) -> Self:
        with self._reporting_failure():
            self._scratch.mkdir(parents=True, exist_ok=True)
            refusal = f"another prepare is writing {self._name}; wait, or choose another --out"
            self._lock.enter_context(exclusive(self._scratch / "lock", refusal))
            try:
                self._open_draft()
            except (OSError, lmdb.Error):
                self._release(keep=(self._scratch / _RESUME_FILE).exists())
                raise
        return self

    def _open_draft(self) -> None:
        resume_file, draft = self._scratch / _RESUME_FILE, self._scratch / _DRAFT_FILE
        if not (resume_file.is_file() and resume_file.read_text() == self._resume_key):
            resume_file.unlink(missing_ok=True)
            draft.unlink(missing_ok=True)
        self._environment = lmdb.open(
            str(draft),
            _FIRST_MAP_BYTES,
            subdir=False,
            lock=False,
            sync=self._resume_key is not None,
            mode=0o666,
        )
        self._recall_regions()
        if self._resume_key is not None:
            resume_file.write_text(self._resume_key)

    def __exit__(self, *_: object) -> None:
        keep = self._resume_key is not None and not self._is_published
        try:
            if keep:
                self._commit()
        finally:
            self._environment.close()
            self._release(keep)

    def _release(self, keep: bool) -> None:
        if not keep:
            shutil.rmtree(self._scratch, ignore_errors=True)
        self._lock.close()

    def add_regions(self, image_id: str, regions: ImageRegions) -> None:
        self._put(layout.key(layout.REGIONS_PREFIX, image_id), layout.pack_regions(regions))
        self.shapes[image_id] = (regions.features.shape[0], regions.features.shape[1])

    def holds(self, image_id: str, regions: ImageRegions) -> bool:
        """Whether just these regions are in already."""
        checksum = self._checksums.get(layout.key(layout.REGIONS_PREFIX, image_id))
        return checksum == zlib.crc32(layout.pack_regions(regions))

    def add_paragraphs(self, image_id: str, paragraphs: Sequence[Paragraph]) -> None:
        self._put(layout.key(layout.TEXT_PREFIX, image_id), layout.pack_paragraphs(paragraphs))

    def add_phrases(self, image_id: str, phrases: list[list[str]]) -> None:
        self._put(layout.key(layout.PHRASES_PREFIX, image_id), layout.pack_json(phrases))

    def publish(self, manifest: dict[str, Any]) -> Store:
        """Stamp the manifest with the format and a fingerprint, and put the store in its place."""
        # Where the features came from is no part of the contents.
        digest = hashlib.sha256(layout.pack_json(manifest | {"feature_source": None}))
        for key in sorted(self._checksums):
            digest.update(key + self._checksums[key].to_bytes(4))
        stamp = {"format": layout.FORMAT, "fingerprint": digest.hexdigest()[:16]}
        self._pending[layout.MANIFEST_KEY] = text = layout.pack_json(stamp | manifest)
        self._pending[layout.MANIFEST_CHECKSUM_KEY] = layout.checksum(layout.MANIFEST_KEY, text)
        self._commit()
        with self._reporting_failure():
            self._move_into_place()
        self._is_published = True
        return Store(self._name)

    def _move_into_place(self) -> None:
        size = used_bytes(self._environment)
        self._environment.close()

        draft = self._scratch / _DRAFT_FILE
        with draft.open("r+b") as file:
            file.truncate(size)  # Readers tell a cut-off copy by its length.
            os.fsync(file.fileno())
        _refuse_to_overwrite(self._name)
        if self._out.is_dir():
            draft.replace(self._out / layout.DATA_FILE)
        else:
            finished = self._scratch / "finished"
            finished.mkdir(exist_ok=True)
            draft.replace(finished / layout.DATA_FILE)
            finished.rename(self._out)

    def _recall_regions(self) -> None:
        with self._environment.begin(buffers=True) as transaction:
            for view, record in transaction.cursor():
                if (key := bytes(view)).startswith(layout.REGIONS_PREFIX):
                    image_id = key.removeprefix(layout.REGIONS_PREFIX).decode(errors="surrogatepass")
                    with suppress(ValueError):  # a damaged record is made again
                        self._checksums[key] = zlib.crc32(layout.verified(key, record))
                        self.shapes[image_id] = layout.region_shape(record)

    def _put(self, key: bytes, record: bytes) -> None:
        self._pending[key] = record + layout.checksum(key, record)
        self._pending_bytes += len(record)
        self._checksums[key] = zlib.crc32(record)
        if self._pending_bytes >= _COMMIT_BYTES:
            self._commit()

    def _commit(self) -> None:
        with self._reporting_failure():
            while self._pending:
                try:
                    with self._environment.begin(write=True) as transaction:
                        transaction.cursor().putmulti(self._pending.items())
                    self._pending, self._pending_bytes = {}, 0
                except lmdb.MapFullError:
                    self._environment.set_mapsize(2 * self._environment.info()["map_size"])

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            with reporting_failure(self._name):
                yield
        except lmdb.Error as error:
            raise ParacapError(
                f"{self._name} could not be written ({error}); "
                "if the disk is full, make room or pass --float16"
            ) from error


def _refuse_to_overwrite(out: Path) -> None:
    if not out.exists() or Store.is_store(out):
        return
    if not out.is_dir() or not all(is_system_file(entry.name) for entry in out.iterdir()):
        raise ParacapError(
            f"{out} exists and is not a readable store; choose another --out, or remove it yourself"
        )
