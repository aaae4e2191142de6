"""A store of the papers' sizes: real paragraphs, random features, and a vocabulary of Stanford's size."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import paracap
from paracap.data.annotations import read_annotations
from paracap.data.records import ImageRegions, NamedRegions
from paracap.text.sentences import split_sentences
from paracap.text.vocabulary import Vocabulary
from paracap.text.words import split_words

STANFORD_WORDS = 4636


class RandomRegions:
    """Non-negative features, as a detector's are."""

    description = {"kind": "random"}  # noqa: RUF012
    resume_key = None

    def __init__(self, names: list[str], regions: int, features: int) -> None:
        self.names = names
        self.shape = (regions, features)

    def read(self, wanted) -> Iterator[NamedRegions]:
        generator = np.random.default_rng(0)
        for name in filter(wanted, self.names):
            yield NamedRegions(name, ImageRegions(generator.random(self.shape, np.float32)), name)


def full_size_store(annotations: Path, out: Path, regions: int = 36, features: int = 2048) -> paracap.Store:
    rows = read_annotations(annotations)
    words = Vocabulary.build((split_words(one) for row in rows for one in split_sentences(row.text)), 1).words
    words = [*words, *(f"filler{number}" for number in range(STANFORD_WORDS))][: STANFORD_WORDS - 2]
    source = RandomRegions(list(dict.fromkeys(row.name for row in rows)), regions, features)
    return paracap.prepare(
        annotations, source, out=out, vocabulary=Vocabulary(words), tagger="textblob", progress=False
    )
