"""Fetching one file over HTTP, whole or not at all."""

import time
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError

from paracap.atomic import replacing
from paracap.errors import ParacapError
from paracap.text.display import printable

_LONGEST_PAUSE_SECONDS = 60
_MOST_BYTES = 256 * 2**20
_BUSY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)

Unpack = Callable[[bytes], bytes]
"""From an answer to the bytes to keep. It raises ValueError for something else, such as an error page."""


class FetchError(ParacapError):
    def __init__(self, url: str, reason: str, may_pass: bool) -> None:
        super().__init__(f"{printable(url)} could not be fetched ({reason})")
        self.reason = reason
        self.may_pass = may_pass  # whether a later try may succeed


@dataclass(frozen=True)
class Fetcher:
    retries: int = 4
    timeout: float = 30  # seconds of silence
    pause: float = 1  # seconds before the first retry; it doubles with each

    def save(self, url: str, path: Path, unpack: Unpack) -> None:
        """Nothing is fetched for a file that is there, since one appears only when it is complete."""
        if not path.exists():
            contents = self._fetch(url, unpack)
            with replacing(path) as file:
                file.write(contents)

    def _fetch(self, url: str, unpack: Unpack) -> bytes:
        if not url.lower().startswith(("http://", "https://")):
            raise FetchError(url, "not an http or https address", may_pass=False)
        for attempt in range(self.retries + 1):
            pause = self.pause * 2**attempt
            try:
                return unpack(self._get(url))
            except HTTPError as error:
                with error:
                    reason, asked = f"HTTP {error.code}", error.headers.get("Retry-After", "")
                if error.code < 500 and error.code not in _BUSY:
                    raise FetchError(url, reason, may_pass=False) from None
                pause = max(pause, int(asked) if asked.isdecimal() else 0)
            except (OSError, HTTPException, ValueError) as error:
                reason = printable(getattr(error, "reason", error))
            if attempt < self.retries:
                time.sleep(min(pause, _LONGEST_PAUSE_SECONDS))
        raise FetchError(url, reason, may_pass=True)

    def _get(self, url: str) -> bytes:
        request = urllib.request.Request(url, headers={"User-Agent": "paracap"})
        with urllib.request.urlopen(request, timeout=self.timeout) as response:
            contents: bytes = response.read(_MOST_BYTES + 1)
            if len(contents) > _MOST_BYTES:
                raise FetchError(url, f"over the limit of {_MOST_BYTES // 2**20} MB", may_pass=False)
            if response.length:  # What was announced and has not come.
                raise ValueError("the transfer was cut off")
        return contents
