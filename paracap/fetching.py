"""Fetching one file over HTTP."""

import urllib.request
from collections.abc import Callable
from http import HTTPStatus
from http.client import HTTPException
from urllib.error import HTTPError

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from paracap.errors import ParacapError

_BACKOFF = wait_exponential(max=60)  # seconds
_MAX_BYTES = 256 * 2**20
_BUSY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)

Unpack = Callable[[bytes], bytes]
"""From a response to the bytes to keep. It raises ValueError for something else, such as an error page."""


class FetchError(ParacapError):
    def __init__(self, url: str, reason: str, is_transient: bool) -> None:
        super().__init__(f"{url!r} could not be fetched ({reason})")
        self.reason = reason
        self.is_transient = is_transient  # whether a later try may succeed


def fetch(url: str, unpack: Unpack = bytes, *, timeout: float, retries: int = 0) -> bytes:
    """The unpacked response. Only transient failures are retried, and `timeout` counts seconds of silence."""
    # urllib3's `Retry` would not ask again after a wrong response with status 200.
    transient = retry_if_exception(lambda error: isinstance(error, FetchError) and error.is_transient)
    retrying = Retrying(retry=transient, stop=stop_after_attempt(retries + 1), wait=_BACKOFF, reraise=True)
    return retrying(_attempt, url, unpack, timeout)


def _attempt(url: str, unpack: Unpack, timeout: float) -> bytes:
    try:
        request = urllib.request.Request(url, headers={"User-Agent": "paracap"})
        with urllib.request.urlopen(request, timeout=timeout) as response:
            contents = response.read(_MAX_BYTES + 1)
            if len(contents) > _MAX_BYTES:
                raise FetchError(url, f"over the limit of {_MAX_BYTES // 2**20} MB", is_transient=False)
            if getattr(response, "length", 0):  # Bytes that were announced and have not come.
                raise ValueError("the transfer was cut off")
        return unpack(contents)
    except HTTPError as error:
        error.close()
        raise FetchError(url, f"HTTP {error.code}", error.code >= 500 or error.code in _BUSY) from None
    except (OSError, HTTPException, ValueError) as error:
        # It may quote the server, so control characters are spelled out.
        raise FetchError(url, repr(str(getattr(error, "reason", error)))[1:-1], is_transient=True) from None
