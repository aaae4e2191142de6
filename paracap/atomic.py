"""Writing that is done whole or not at all. `outputs` says what may be written over."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO, cast
from uuid import uuid4

import safer

from paracap.errors import ParacapError

_PARTIAL = ".paracap-{}.partial"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` once it is complete."""
    with reporting_failure(path):
        is_file = not is_stream(path)
        partial = path.resolve().parent / _PARTIAL.format(uuid4().hex)
        opened = safer.open(path, "wb", temp_file=partial, make_parents=True, enabled=is_file)
        with cast(BinaryIO, opened) as file:
            yield file
            if is_file:  # safer does not sync before it renames.
                file.flush()
                os.fsync(file.fileno())


@contextmanager
def replacing_files(folder: Path) -> Iterator[Path]:
    """An empty folder to fill. Once it is complete, its files move into `folder`, whose other files stay."""
    with reporting_failure(folder):
        folder = folder.resolve()
        partial = (folder if folder.exists() else folder.parent) / _PARTIAL.format(uuid4().hex)
        partial.mkdir(parents=True)
        try:
            yield partial
            files = sorted(path for path in partial.rglob("*") if path.is_file())
            for file in files:
                with file.open("r+b") as written:
                    os.fsync(written.fileno())
            if not folder.exists():
                partial.rename(folder)
                return
            for file in files:
                place = folder / file.relative_to(partial)
                place.parent.mkdir(parents=True, exist_ok=True)
                file.replace(place)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def append(path: Path, text: str) -> None:
    """Add all of the text to a log, or none of it."""
    with reporting_failure(path):
        size = path.stat().st_size if path.exists() else 0
        try:
            with path.open("ab") as file:
                file.write(text.encode())
        except OSError:
            if path.exists():
                os.truncate(path, size)
            raise


def exclusive(lock: Path, refusal: str) -> AbstractContextManager[object]:
    """Take a lock at once, or refuse. It ends with the process, however that ends."""
    from filelock import FileLock, Timeout  # slow to import, and `score` takes no lock

    with reporting_failure(lock.parent):
        try:
            return FileLock(lock, timeout=0).acquire()
        except Timeout:
            raise ParacapError(refusal) from None


def remove_partial_files(folder: Path) -> None:
    """Those that a killed process left. Only for a folder that no other process writes to."""
    for partial in folder.glob(_PARTIAL.format("*")):
        if partial.is_file():
            partial.unlink()


def cache_folder() -> Path:
    """For what can be made again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "paracap"


def is_stream(path: Path) -> bool:
    """Such as /dev/stdout or a pipe, which holds nothing and must not be replaced."""
    return path.is_char_device() or path.is_fifo()


@contextmanager
def reporting_failure(path: Path | str) -> Iterator[None]:
    """Name the output, and not its partial file, when the system refuses to write it."""
    try:
        yield
    except (OSError, RuntimeError) as error:
        cause = error if isinstance(error, OSError) else error.__context__  # torch.save wraps it
        if not isinstance(cause, OSError) or isinstance(cause, BrokenPipeError):
            raise
        is_full = cause.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "make room on the disk, or choose another place" if is_full else "choose another place"
        raise ParacapError(f"{path} cannot be written ({cause.strerror or cause}); {fix}") from error
