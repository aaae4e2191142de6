"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from paracap import limits
from paracap.errors import ParacapError

_SPACE = re.compile(r"\s*")
_START = re.compile(r"""\s*(?:\{|\[\s*(?:[\[\]{"'\d-]|\Z))""")  # but not a word list's "[PAD]"


class RepeatedKeys(dict[str, Any]):
    """An object that has a key twice. A plain dict would keep the last value and lose the others."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def pairs_of(mapping: Mapping[Any, Any]) -> list[tuple[Any, Any]]:
    """Every key and value, repeated keys included."""
    return mapping.pairs if isinstance(mapping, RepeatedKeys) else list(mapping.items())


def looks_like_json(text: str) -> bool:
    return _START.match(text) is not None


def parse_json(text: str, name: str) -> list[tuple[int, Any]]:
    """Each top-level value and its line: one for JSON, many for JSON Lines."""
    too_deep = ParacapError(
        f"{name} is nested over {limits.JSON_DEPTH} deep; check that it is the file you meant"
    )
    try:
        documents = list(_documents(text))
    except json.JSONDecodeError as error:
        raise ParacapError(
            f"{name}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}); "
            "mend it there, or copy the file again if it is cut off"
        ) from None
    except ValueError:
        raise ParacapError(f"{name} holds a number of thousands of digits; mend or remove it") from None
    except RecursionError:
        raise too_deep from None
    if _is_too_deep([document for _, document in documents]):
        raise too_deep
    return documents


def _documents(text: str) -> Iterator[tuple[int, Any]]:
    # Not strict: a line break typed inside a paragraph is harmless.
    decoder = json.JSONDecoder(object_pairs_hook=_object, strict=False)
    line, counted_to, position = 1, 0, 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        line += text.count("\n", counted_to, space.end())
        counted_to = space.end()
        document, position = decoder.raw_decode(text, space.end())
        yield line, document


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    plain = dict(pairs)
    return plain if len(plain) == len(pairs) else RepeatedKeys(pairs)


def _is_too_deep(level: list[Any]) -> bool:
    level = [value for value in level if isinstance(value, dict | list)]
    for _ in range(limits.JSON_DEPTH):
        level = [
            child
            for value in level
            for child in (value.values() if isinstance(value, dict) else value)
            if isinstance(child, (dict, list))
        ]
    return bool(level)
