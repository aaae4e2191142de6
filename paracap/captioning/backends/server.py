"""A model behind an OpenAI-compatible server."""

import os
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import pairwise
from threading import Lock
from typing import Any
from urllib.parse import urlsplit

import openai
from PIL import Image

from paracap.ahead import ahead
from paracap.bounds import Count, Positive, require
from paracap.captioning.backends.base import PROMPT, Backend, Outcome
from paracap.captioning.caption import Caption
from paracap.errors import ParacapError
from paracap.text.display import listed, printable
from paracap.text.sentences import sentence_spans
from paracap.vision.photos import MAX_SIDE, Photo, name_of, open_photo, photo_uri, shrunk

KEY_VARIABLE = "OPENAI_API_KEY"
RETRIES = 4
# With its opening tag in the prompt, a reply has only the closing one.
_REASONING = re.compile(r"\A.*</think(ing)?>|<think(ing)?>.*\Z", re.DOTALL)
_CHOICE_OF_WORDS = {"temperature", "top_p", "seed"}


class ServerBackend(Backend):
    batch_size = 8  # requests at once

    def __init__(
        self, url: str, name: str | None, prompt: str | None, timeout: float, max_tokens: int
    ) -> None:
        require(Positive, timeout=timeout, max_tokens=max_tokens)
        try:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.query:
                raise ValueError
        except ValueError:
            raise ParacapError("--server takes an address such as http://localhost:8000/v1.") from None
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"  # with no password
        self.name, self.prompt, self.max_tokens = name, prompt, max_tokens
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ParacapError(f"${KEY_VARIABLE} holds a character that no key has. Set it again.")
        base = url if parts.path.strip("/") else f"{url.rstrip('/')}/v1"
        self._client = openai.OpenAI(
            base_url=base, api_key=self._key or "none", timeout=timeout, max_retries=RETRIES
        )
        self._pillow = Lock()

    @cached_property
    def model(self) -> str:
        """The one that is named, or else the server's only one."""
        try:
            names = [self.name] if self.name else [one.id for one in self._client.models.list()]
        except (openai.OpenAIError, AttributeError, TypeError, ValueError) as error:
            raise self._failure(error) from None
        if len(names) != 1:
            raise ParacapError(
                f"{self.address} offers {listed(names) or 'no model'}. Name one with --pretrained."
            )
        return names[0]

    def settings(self, prompt: str | None = None, **options: Any) -> dict[str, Any]:
        prompt = next(one for one in (prompt, self.prompt, PROMPT) if one is not None)
        return {"model": self.model, "prompt": prompt} | _sampling(**options)

    def write(self, images: Iterable[Any], details: bool, **options: Any) -> Iterator[Outcome]:
        require(Count, batch_size=self.batch_size)
        settings = self.settings(**options)
        settings["max_completion_tokens"] = self.max_tokens
        requests = ThreadPoolExecutor(self.batch_size)
        ask = partial(self._ask, settings.pop("prompt"), settings, details)
        try:
            yield from ahead(partial(requests.submit, ask), images, 2 * self.batch_size)
        finally:
            requests.shutdown(wait=False)  # The caller has work to save, and a request may take minutes.

    def _ask(self, prompt: str, settings: dict[str, Any], details: bool, photo: Photo) -> Outcome:
        try:
            if isinstance(photo, Image.Image):
                with self._pillow:  # Two threads must not load one image at once.
                    image = open_photo(photo)
            else:
                image = open_photo(photo)
        except ParacapError as error:
            return error
        size, image = image.size, shrunk(image, MAX_SIDE)
        content = [
            {"type": "image_url", "image_url": {"url": photo_uri(image, quality=95)}},
            {"type": "text", "text": prompt},
        ]
        messages: Any = [{"role": "user", "content": content}]
        try:
            text = _paragraph(self._client.chat.completions.create(messages=messages, **settings).choices[0])
        except ParacapError as error:
            return ParacapError(f"{name_of(photo)}: {self._without_key(error)}")
        except (openai.OpenAIError, AttributeError, LookupError, TypeError, ValueError) as error:
            if (
                getattr(error, "status_code", None) in (401, 403, 404)
                or type(error) is openai.APIConnectionError
            ):
                raise self._failure(error) from None  # every other photo would fail too
            return ParacapError(f"{name_of(photo)}: {self._failure(error)}")
        # Only at spaces, so that the sentences join to the very reply.
        cuts = [0, *(start for start, _ in sentence_spans(text) if text[start - 1] == " "), len(text)]
        sentences = [text[start:end].strip() for start, end in pairwise(cuts)]
        return Caption(sentences, size=size, photo=image if details else None)

    def _failure(self, error: Exception) -> ParacapError:
        if isinstance(error, openai.APITimeoutError):
            cause = "did not answer in time; raise --timeout, or lower --batch-size"
        elif isinstance(error, openai.APIConnectionError):
            cause = "cannot be reached; check the address, and that the server runs"
        elif isinstance(error, openai.APIStatusError):
            hints = {401: f"; check ${KEY_VARIABLE}", 404: "; check the address and --pretrained"}
            said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
            cause = f"answered {error.status_code} ({self._without_key(said)[:300]})"
            cause += hints.get(error.status_code, "")
        else:
            cause = "did not answer as an OpenAI-compatible server does; check the address"
        return ParacapError(f"{self.address} {cause}")

    def _without_key(self, said: object) -> str:
        """Servers quote a key that they refuse."""
        return printable(str(said).replace(self._key, "***") if self._key else said)


def _sampling(method: str = "greedy", **options: Any) -> dict[str, Any]:
    if method not in ("greedy", "sample") or options.keys() - (
        _CHOICE_OF_WORDS if method == "sample" else set()
    ):
        raise ParacapError(
            f"A server cannot decode with {', '.join([f'the method {method}', *options])}. "
            "It takes greedy, or sample with temperature, top_p and seed."
        )
    return {"temperature": 0} if method == "greedy" else options


def _paragraph(choice: Any) -> str:
    if refusal := choice.message.refusal or choice.finish_reason == "content_filter":
        raise ParacapError(f"the server refused it{'' if refusal is True else f' ({refusal})'}")
    if choice.finish_reason == "length":
        raise ParacapError("the reply was cut at the token limit; raise --max-tokens")
    if not (text := " ".join(_REASONING.sub("", choice.message.content or "").split())):
        raise ParacapError("the reply was empty")
    return text
