"""Read-only LMDB handles, one for each process and file.

The lmdb package refuses to open a file twice, and a handle must not be used across a fork.
"""

import os
import threading
from pathlib import Path
from weakref import WeakValueDictionary

import lmdb

from paracap.data.readers.formats.git_lfs import refuse_pointer_at
from paracap.errors import ParacapError


class Handle:
    """An open LMDB file. It closes when its last user lets go."""

    def __init__(self, file: Path) -> None:
        self.identity = _identity(file)
        self._owner: int | None = os.getpid()
        try:
            # Without a lock file, read-only folders work. No lock is needed: a finished store never changes.
            # Without readahead, each 4 kB page of an image's features would be a disk read of its own.
            self.environment = lmdb.open(str(file), subdir=False, readonly=True, lock=False, readahead=True)
        except lmdb.Error as error:
            if isinstance(error, lmdb.InvalidError):
                refuse_pointer_at(file)
            raise ParacapError(f"{file} cannot be read as LMDB ({error}); copy or make it again") from error
        if file.stat().st_size < used_bytes(self.environment):
            self.close()  # Reading past the end of a mapped file would kill the process.
            raise ParacapError(f"{file} is cut off; copy or make it again")

    @property
    def is_usable(self) -> bool:
        return self._owner == os.getpid()

    def close(self) -> None:
        self._owner = None
        self.environment.close()


_handles: WeakValueDictionary[Path, Handle] = WeakValueDictionary()
_opening = threading.Lock()


if hasattr(os, "register_at_fork"):  # A child must not inherit the lock while another thread holds it.
    os.register_at_fork(
        before=_opening.acquire, after_in_parent=_opening.release, after_in_child=_opening.release
    )


def open_handle(file: Path) -> Handle:
    """The handle on what is at this path now. One on a file that it has replaced is closed."""
    file = file.resolve()
    with _opening:
        identity = _identity(file)
        for path, handle in list(_handles.items()):
            if handle.is_usable and handle.identity == identity:  # perhaps moved, or linked, from elsewhere
                return handle
            if path == file or handle.identity[:2] == identity[:2]:
                handle.close()
        handle = _handles[file] = Handle(file)
        return handle


def used_bytes(environment: lmdb.Environment) -> int:
    return (environment.info()["last_pgno"] + 1) * environment.stat()["psize"]


def _identity(file: Path) -> tuple[int, ...]:
    status = file.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
