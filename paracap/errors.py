"""The one exception that stands for a user's mistake."""

import math
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")  # all but the line feed

RANGES: dict[str, Callable[[float], bool]] = {
    "at least 0": lambda value: value >= 0,
    "at least 0, or inf": lambda value: value >= 0,
    "at least 1": lambda value: value >= 1,
    "above 0": lambda value: value > 0,
    "from 0 to below 1": lambda value: 0 <= value < 1,
    "above 0 and below 1": lambda value: 0 < value < 1,
    "above 0 and at most 1": lambda value: 0 < value <= 1,
}


class ParacapError(Exception):
    """Bad input or a bad setting. The message names the file, the place, the cause and the mend.

    The command line prints it without a traceback. Control characters are spelled out, so that an escape code
    in a quoted file cannot drive the terminal.
    """

    def __init__(self, message: str = "") -> None:
        super().__init__(_CONTROL.sub(lambda found: repr(found[0])[1:-1], str(message)))


def require(allowed: str, **settings: float | None) -> None:
    """Refuse a setting outside one of the `RANGES`. None stands for a setting that is not in use."""
    for name, value in settings.items():
        if value is not None and not RANGES[allowed](value):
            raise ParacapError(f"{name} must be {allowed}, not {value}.")
        if value == math.inf and "inf" not in allowed:
            raise ParacapError(f"{name} must be finite, not {value}.")
    if allowed == "at least 1":  # a count, which has to fit a machine's integer
        require_at_most(sys.maxsize, **settings)


def require_at_most(limit: float, **settings: float | None) -> None:
    """Refuse a setting above one of the `limits`."""
    for name, value in settings.items():
        if value is not None and value > limit:
            raise ParacapError(f"{name} is {value:,}, above the limit of {limit:,}. Choose a smaller one.")


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put the place before the message of a check that knows only the value."""
    try:
        yield
    except ParacapError as error:
        raise ParacapError(f"{place}: {error}") from error.__cause__
