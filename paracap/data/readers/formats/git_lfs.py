"""The small text files that a clone without Git LFS has in place of the large ones."""

from pathlib import Path

from paracap.errors import ParacapError, located
from paracap.text.display import printable

HEAD_BYTES = 32


def refuse_pointer(head: bytes) -> None:
    """`head` is a file's first `HEAD_BYTES`, or more."""
    if head.startswith(b"version https://git-lfs."):
        raise ParacapError("this is a Git LFS pointer, not the file itself; fetch that with `git lfs pull`")


def refuse_pointer_at(path: Path) -> bytes:
    """Return the first bytes of any other file, which tell its format."""
    if not path.is_file():  # A pipe can be read only once.
        return b""
    with path.open("rb") as file, located(printable(path)):
        refuse_pointer(head := file.read(HEAD_BYTES))
    return head
