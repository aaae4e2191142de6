"""Finding users' files."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from paracap.errors import ParacapError
from paracap.text.display import printable

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]

_SYSTEM_FILES = frozenset(
    {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "lost+found", "icon\r", "$recycle.bin"}
)


def existing(path: PathLike) -> Path:
    found = Path(path).expanduser()
    if not found.exists():
        raise ParacapError(f"{found} does not exist; check the path")
    return found


def all_existing(paths: Paths) -> list[Path]:
    """One path or several. One that is given twice counts once."""
    several = [paths] if isinstance(paths, str | os.PathLike) else paths
    return list({found.resolve(): found for found in map(existing, several)}.values())


def describe_paths(paths: Sequence[Path]) -> str:
    """The first, and a count of the others, for a message."""
    others = len(paths) - 1
    return printable(paths[0]) + (f" (with {others:,} more)" if others else "")


def is_system_file(name: str) -> bool:
    """What operating systems, editors and office programs leave in folders and archives."""
    return name.startswith((".", "~$")) or name.endswith("~") or name.lower() in _SYSTEM_FILES


def walk(folder: Path, _above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every file below a folder but the system's own, in natural order: `shard2` comes before `shard10`."""
    resolved = folder.resolve()
    if resolved in _above:  # A link that leads in a circle.
        return
    with os.scandir(folder) as listing:
        entries = [(entry.name, entry.is_dir()) for entry in listing if not is_system_file(entry.name)]
    for name, is_folder in sorted(entries, key=lambda entry: natural_order(entry[0])):
        if is_folder:
            yield from walk(folder / name, _above | {resolved})
        else:
            yield folder / name


def natural_order(name: str) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], name
