"""Telling one set of weights from another."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path


def digest_of(files: Iterable[Path]) -> str:
    """It depends on the contents alone, so a copy of a model is the same model."""
    digest = hashlib.sha256()
    for path in sorted(files):
        status = path.stat()
        digest.update(_file_digest(path.resolve(), status.st_size, status.st_ctime_ns))
    return digest.hexdigest()[:16]


@cache
def _file_digest(path: Path, *stamp: int) -> bytes:
    """Kept, since a vision-language model is opened twice: for its regions and for its words."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
