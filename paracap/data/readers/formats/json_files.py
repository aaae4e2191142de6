"""JSON and JSON Lines."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import Any

from paracap import limits
from paracap.data.readers.formats.text_files import Contents
from paracap.errors import ParacapError, located
from paracap.text.display import listed

_SPACE = re.compile(r"\s*")


def read_json(contents: Contents, without: Collection[str] = ()) -> Any:
    """The file's value; for JSON Lines, a list of them. Keys in `without` are dropped as they are read."""
    documents = [document for _, document in parse_json(contents, without)]
    return documents[0] if len(documents) == 1 else documents


def parse_json(contents: Contents, without: Collection[str] = ()) -> list[tuple[int, Any]]:
    """Each top-level value and its line: one for JSON, many for JSON Lines."""
    name, text = contents.name, contents.text
    try:
        with located(name):
            documents = list(_documents(text, without))
        _check_depth([document for _, document in documents])
    except json.JSONDecodeError as error:
        raise ParacapError(
            f"{name}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}); "
            "fix it there, or copy the file again if it is cut off"
        ) from None
    except ValueError:
        raise ParacapError(f"{name} holds a number of thousands of digits; fix or remove it") from None
    except RecursionError:
        raise ParacapError(
            f"{name} is nested over {limits.JSON_DEPTH} deep; check that it is the file you meant"
        ) from None
    return documents


def _documents(text: str, without: Collection[str]) -> Iterator[tuple[int, Any]]:
    # Not strict: a line break typed inside a paragraph is harmless.
    decoder = json.JSONDecoder(object_pairs_hook=partial(_object, without), strict=False)
    line, counted_to, position = 1, 0, 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        line += text.count("\n", counted_to, space.end())
        counted_to = space.end()
        document, position = decoder.raw_decode(text, space.end())
        yield line, document


def _object(without: Collection[str], pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    plain = dict(pairs)
    if len(plain) < len(pairs):  # The dict has kept the last value and lost the others.
        repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
        raise ParacapError(f"an object has {listed(repeated)} twice; keep one, or put the values in a list")
    for key in without:
        plain.pop(key, None)
    return plain


def _check_depth(values: Iterable[Any], depth: int = 0) -> None:
    if depth > limits.JSON_DEPTH:
        raise RecursionError
    for value in values:
        if isinstance(value, (dict, list)):
            _check_depth(value.values() if isinstance(value, dict) else value, depth + 1)
