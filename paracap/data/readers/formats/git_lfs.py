"""The small text files that a clone without Git LFS has in place of the large ones."""

from pathlib import Path

from paracap.errors import ParacapError, located
from paracap.text.display import printable

_POINTER = b"version https://git-lfs."
HEAD_BYTES = 32


def refuse_pointer(head: bytes) -> None:
    """`head` is a file's first `HEAD_BYTES`, or more."""
    if head.startswith(_POINTER):
        raise ParacapError("this is a Git LFS pointer, not the file itself; fetch that with `git lfs pull`")


def refuse_pointer_at(path: Path) -> None:
    with path.open("rb") as file, located(printable(path)):
        refuse_pointer(file.read(HEAD_BYTES))
