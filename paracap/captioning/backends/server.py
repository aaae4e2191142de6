"""A model behind an OpenAI-compatible server."""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import cached_property, partial
from threading import Lock
from typing import Any
from urllib.parse import urlsplit

import openai
from PIL import Image

from paracap.ahead import ahead
from paracap.bounds import Count, Positive, require
from paracap.captioning.backends.base import Backend, Opened, Result, View
from paracap.captioning.caption import Caption, sentences_of
from paracap.captioning.planning import Plan
from paracap.errors import ParacapError
from paracap.text.display import listed, printable
from paracap.text.markers import without_reasoning
from paracap.vision.photos import Photo, name_of, photo_uri

KEY_VARIABLE = "OPENAI_API_KEY"
RETRIES = 4
_CHOICE_OF_WORDS = {"temperature", "top_p", "seed"}


class _PhotoError(ParacapError):
    """The other photos can go on."""


class _BadRequestError(_PhotoError):
    pass


class ServerBackend(Backend):
    batch_size = 8  # requests at once

    def __init__(self, url: str, name: str | None, timeout: float, max_tokens: int) -> None:
        require(Positive, timeout=timeout, max_tokens=max_tokens)
        try:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.query:
                raise ValueError
        except ValueError:
            raise ParacapError("--server takes an address such as http://localhost:8000/v1.") from None
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"  # with no password
        self.name, self.max_tokens, self._gives_probabilities = name, max_tokens, True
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
        return {"model": self.model, "prompt": prompt} | _sampling(**options)

    def look(self, photos: Sequence[Opened]) -> View:
        return ServerView(self, photos)

    def visit(
        self, photos: Iterable[Photo], work: Callable[[View], Sequence[Result]]
    ) -> Iterator[Result | ParacapError]:
        """Each photo has a thread, so that a server which keeps its encoding is asked about it in a row."""

        def visit_one(place: int, photo: Photo) -> Result | ParacapError:
            # Two threads must not load one image at once.
            with self._pillow if isinstance(photo, Image.Image) else nullcontext():
                opened = Opened.of(place, photo)
            try:
                return opened if isinstance(opened, ParacapError) else work(self.look([opened]))[0]
            except _PhotoError as error:
                return ParacapError(f"{name_of(photo)}: {self._without_key(error)}")

        require(Count, batch_size=self.batch_size)
        threads = ThreadPoolExecutor(self.batch_size)
        try:
            yield from ahead(
                lambda one: threads.submit(visit_one, *one), enumerate(photos), 2 * self.batch_size
            )
        finally:
            threads.shutdown(wait=False)  # The caller has work to save, and a request may take minutes.

    def reply(self, picture: str, prompt: str, read: Callable[[Any], Result], **settings: Any) -> Result:
        """What `read` makes of the server's choice."""
        content = [{"type": "image_url", "image_url": {"url": picture}}, {"type": "text", "text": prompt}]
        messages: Any = [{"role": "user", "content": content}]
        settings |= {"model": self.model, "max_completion_tokens": self.max_tokens}
        try:
            return read(self._client.chat.completions.create(messages=messages, **settings).choices[0])
        except (openai.OpenAIError, AttributeError, LookupError, TypeError, ValueError) as error:
            status, failure = getattr(error, "status_code", None), self._failure(error)
            if status in (401, 403, 404) or type(error) is openai.APIConnectionError:
                raise failure from None  # every other photo would fail too
            raise (_BadRequestError if status in (400, 422) else _PhotoError)(str(failure)) from None

    def answer(self, picture: str, question: str) -> float:
        """The probability of yes."""
        ask = partial(self.reply, picture, f"{question} Answer yes or no.", _probability_of_yes)
        if self._gives_probabilities:
            with suppress(_BadRequestError):
                return ask(temperature=0, logprobs=True, top_logprobs=5)
        answer, self._gives_probabilities = ask(), False  # Reasoning models take neither setting.
        return answer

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


class ServerView(View):
    def write(self, details: bool, plans: Sequence[Plan] | None, **options: Any) -> list[Caption]:
        prompt, captions = options.pop("prompt"), []
        for place, (photo, size, *_) in enumerate(self.photos):
            asked = prompt + plans[place].hint if plans else prompt
            text = self.backend.reply(photo_uri(photo, quality=95), asked, _paragraph, **_sampling(**options))
            captions.append(Caption(sentences_of(text), size=size, photo=photo if details else None))
        return captions

    def ask(self, place: int, questions: Sequence[str]) -> list[float]:
        picture = photo_uri(self.photos[place].photo, quality=95)
        return [self.backend.answer(picture, question) for question in questions]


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
        raise _PhotoError(f"the server refused it{'' if refusal is True else f' ({refusal})'}")
    if choice.finish_reason == "length":
        raise _PhotoError("the reply was cut at the token limit; raise --max-tokens")
    if not (text := " ".join(without_reasoning(choice.message.content or "").split())):
        raise _PhotoError("the reply was empty")
    return text


def _probability_of_yes(choice: Any) -> float:
    """From the first token's log-probabilities, or else from the answer. An evasion is neither yes nor no."""
    said = re.match(r"\W*(yes|no)\b", without_reasoning(choice.message.content or "").lower())
    if not said and choice.finish_reason == "length":
        raise _PhotoError("an answer was cut at the token limit; raise --max-tokens")
    tokens = choice.logprobs.content if said and choice.logprobs else None
    odds = {"yes": 0.0, "no": 0.0}
    if tokens and tokens[0].token.strip().lower() in odds:
        for one in tokens[0].top_logprobs or ():
            if (word := one.token.strip().lower()) in odds:
                odds[word] += math.exp(one.logprob)
    if any(odds.values()):
        return odds["yes"] / sum(odds.values())
    return float(said[1] == "yes") if said else 0.5
