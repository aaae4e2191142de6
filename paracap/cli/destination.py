"""Refusing a file to write before the work, which can take a while."""

from collections.abc import Iterable
from pathlib import Path

from paracap.data.store.layout import DATA_FILE
from paracap.errors import ParacapError


def check_destination(flag: str, path: Path | None, inputs: Iterable[str | None]) -> None:
    """It must be neither a folder, nor an input, nor the data file of a store among the inputs."""
    if path is None:
        return
    destination = path.expanduser().resolve()
    sources = [Path(source).expanduser() for source in inputs if source]
    if destination.is_dir() or any(
        destination in (source.resolve(), (source / DATA_FILE).resolve()) for source in sources
    ):
        raise ParacapError(f"{flag} would overwrite {path}, which is a folder or an input; name another file")
