"""METEOR's five million paraphrases. Parsing them takes seconds, so they are cached as arrays."""

import gzip
import zipfile
from collections import defaultdict
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from paracap.atomic import cache_folder, replacing
from paracap.errors import ParacapError
from paracap.metrics.meteor.english import toolkit_file

TABLE = "meteor/data/paraphrase-en.gz"
MAX_WORDS = 7  # of a phrase
# A phrase's hash is (that of all but its last word) × BASE + (that of its last word), modulo 2 ** 64.
BASE = 0x9E3779B97F4A7C15


class Paraphrases(NamedTuple):
    hashes: np.ndarray  # of the phrases, sorted; a phrase's place here is its number
    first: np.ndarray  # sorted; phrase first[i] may be reworded as phrase second[i]
    second: np.ndarray


def word_hash(word: str) -> int:
    return int.from_bytes(blake2b(word.encode(errors="replace"), digest_size=8).digest())


@cache
def paraphrases() -> Paraphrases:
    table = Path(toolkit_file(TABLE))
    path = cache_folder() / f"meteor-paraphrases-{table.stat().st_size}.npz"
    with suppress(OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile), path.open("rb") as file:
        arrays = np.load(file)
        return Paraphrases(*(arrays[name] for name in Paraphrases._fields))
    parsed = _parse(table)
    with suppress(ParacapError), replacing(path) as out:  # a read-only home costs only time
        np.savez(out, **parsed._asdict())
    return parsed


def _parse(table: Path) -> Paraphrases:
    """Its lines come in threes: a probability, which no score uses, and two phrases."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    with gzip.open(table, "rt", encoding="utf-8") as lines:
        phrases = (phrase for _, *pair in zip(lines, lines, lines, strict=True) for phrase in pair)
        pairs = np.fromiter(map(numbers.__getitem__, phrases), np.int32).reshape(-1, 2)
    hashes, of_word = np.zeros(len(numbers), np.uint64), cache(word_hash)
    for number, phrase in enumerate(numbers):
        value = 0
        for word in phrase.split():
            value = (value * BASE + of_word(word)) % 2**64
        hashes[number] = value
    hashes, renumbered = np.unique(hashes, return_inverse=True)
    first, second = renumbered.astype(np.int32)[pairs.T]
    order = np.argsort(first, kind="stable")
    return Paraphrases(hashes, first[order], second[order])
