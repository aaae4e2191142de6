"""Users' text made fit for a message or a terminal."""

import sys
from collections.abc import Collection
from itertools import islice


def printable(text: object) -> str:
    """Spell out control characters, so that an escape code in a user's text cannot drive the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def quoted(value: object, width: int = 60) -> str:
    """Show a value from a user's file, cut short enough for a one-line message."""
    shown = repr(value[: width + 1] if isinstance(value, str) else value)
    return shown if len(shown) <= width else f"{shown[:width]}..."


def listed(values: Collection[object], most: int = 5) -> str:
    """Show the first few values and count the rest."""
    shown = ", ".join(quoted(value) for value in islice(values, most))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def counted(count: int, noun: str) -> str:
    """`1 image`, `2,451 images`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_line(error: BaseException) -> str:
    """Of a library's message, which may run to pages."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__).rstrip(".")


def show(text: str) -> None:
    """Print, spelling out the letters that the output's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, errors="backslashreplace").decode(encoding))
