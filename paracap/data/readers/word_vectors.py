"""Word vectors in GloVe's or word2vec's text format: on each line a word, then its numbers."""

import io
from collections.abc import Container, Iterable
from itertools import chain

import numpy as np

from paracap.data.readers.formats.opening import open_unpacked
from paracap.data.readers.formats.paths import PathLike, existing
from paracap.errors import ParacapError, located
from paracap.text.display import quoted

_EXPECTED = "name an unzipped text file in UTF-8, with a word and its numbers on each line"


def read_word_vectors(path: PathLike, words: Container[str]) -> dict[str, np.ndarray]:
    """The vectors of those lower-case `words` that the file has, if need be in another case.

    Such files have gigabytes, so they are read line by line. A gzipped one is unpacked.
    """
    found = existing(path)
    with open_unpacked(found) as file, located(str(found)):
        # Published files have a few words that are cut in the middle of a letter.
        return _read(io.TextIOWrapper(file, "utf-8-sig", errors="replace"), words)


def _read(file: Iterable[str], words: Container[str]) -> dict[str, np.ndarray]:
    lines = ((number, line) for number, line in enumerate(file, 1) if not line.isspace())
    first = next(lines, (1, ""))
    fields, announced = first[1].split(), None
    if len(fields) == 2 and all(map(str.isdecimal, fields)):  # word2vec's header
        announced, first = int(fields[0]), next(lines, (2, ""))
    size = len(_vector(*first, size=None))

    exact: dict[str, np.ndarray] = {}
    cased: dict[str, np.ndarray] = {}
    count = 0
    for number, line in chain([first], lines):
        count += 1
        word, *rest = line.split(maxsplit=2)
        if word.lower() not in words:
            continue
        is_phrase = len(line.split()) > size + 1 and not _is_number(rest[0])  # GloVe has "at name@domain.com"
        if not is_phrase:
            (exact if word in words else cased).setdefault(word.lower(), _vector(number, line, size))
    if announced not in (None, count):
        raise ParacapError(
            f"its first line announces {announced:,} words, but it has {count:,}; copy it again"
        )
    return cased | exact


def _vector(number: int, line: str, size: int | None) -> np.ndarray:
    values = line.split()[1:]
    if not values or not all(map(_is_number, values)):
        raise ParacapError(f"line {number} is {quoted(line.strip())}; {_EXPECTED}")
    if size not in (None, len(values)):
        raise ParacapError(
            f"line {number} has {len(values)} numbers, and the first has {size}; copy it again"
        )
    return np.array(values, np.float32)


def _is_number(text: str) -> bool:
    try:
        return abs(float(text)) < 1e30  # not NaN, and within float32
    except ValueError:
        return False
