"""Fetching one file over HTTP, whole or not at all."""

import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError

from paracap.atomic import replacing
from paracap.errors import ParacapError

_LONGEST_PAUSE_SECONDS = 60
_MOST_BYTES = 256 * 2**20
_BUSY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)

Unpack = Callable[[bytes], bytes]
"""From an answer to the bytes to keep. It raises ValueError for something else, such as an error page."""


class FetchError(ParacapError):
    def __init__(self, url: str, reason: str, is_transient: bool) -> None:
        super().__init__(f"{url!r} could not be fetched ({reason})")
        self.reason = reason
        self.is_transient = is_transient  # whether a later try may succeed


@dataclass(frozen=True)
class Fetcher:
    retries: int = 4
    timeout: float = 30  # seconds of silence
    pause: float = 1  # seconds before the first retry; it doubles with each

    def save(self, url: str, path: Path, unpack: Unpack) -> None:
        """Nothing is fetched for a file that is there, since one appears only when it is complete."""
        from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

        if path.exists():
            return
        if not url.lower().startswith(("http://", "https://")):
            raise FetchError(url, "not an http or https address", is_transient=False)
        # urllib3's `Retry` would not ask again after a wrong answer with status 200.
        retrying = Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, FetchError) and error.is_transient),
            stop=stop_after_attempt(self.retries + 1),
            wait=wait_exponential(self.pause, max=_LONGEST_PAUSE_SECONDS),
            reraise=True,
        )
        contents = retrying(fetch, url, unpack, self.timeout)
        with replacing(path) as file:
            file.write(contents)


def fetch(url: str, unpack: Unpack, timeout: float) -> bytes:
    """One attempt."""
    try:
        request = urllib.request.Request(url, headers={"User-Agent": "paracap"})
        with urllib.request.urlopen(request, timeout=timeout) as response:
            contents = response.read(_MOST_BYTES + 1)
            if len(contents) > _MOST_BYTES:
                raise FetchError(url, f"over the limit of {_MOST_BYTES // 2**20} MB", is_transient=False)
            if getattr(response, "length", 0):  # Bytes that were announced and have not come.
                raise ValueError("the transfer was cut off")
        return unpack(contents)
    except HTTPError as error:
        error.close()
        raise FetchError(url, f"HTTP {error.code}", error.code >= 500 or error.code in _BUSY) from None
    except (OSError, HTTPException, ValueError) as error:
        # It may quote the server, so control characters are spelled out.
        raise FetchError(url, repr(str(getattr(error, "reason", error)))[1:-1], is_transient=True) from None
