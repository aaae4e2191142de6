"""Saying where in a user's file a mistake is."""

from collections.abc import Iterator
from contextlib import contextmanager

from paracap.errors import ParacapError


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put the place before the message of a check that knows only the value."""
    try:
        yield
    except ParacapError as error:
        raise ParacapError(f"{place}: {error}") from error.__cause__
