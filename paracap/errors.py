"""The one exception that stands for a user's mistake."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")  # all but the line feed


class ParacapError(Exception):
    """Bad input or a bad setting. The message names the file, the place, the cause and the fix.

    The command line prints it without a traceback. Control characters are spelled out, so that an escape code
    in a quoted file cannot drive the terminal.
    """

    def __init__(self, message: str = "") -> None:
        super().__init__(_CONTROL.sub(lambda found: repr(found[0])[1:-1], str(message)))


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put the place before the message of a check that knows only the value."""
    try:
        yield
    except ParacapError as error:
        raise ParacapError(f"{place}: {error}") from error.__cause__
