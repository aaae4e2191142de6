"""A store of the papers' sizes: 36 × 2048 random features an image, and a vocabulary of Stanford's size."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import paracap
from paracap.data.readers.annotations import read_annotations
from paracap.data.records import ImageRegions, NamedRegions
from paracap.text.sentences import split_sentences
from paracap.text.vocabulary import Vocabulary
from paracap.text.words import split_words

STANFORD_WORDS = 4636
REGIONS, FEATURES = 36, 2048


class RandomRegions:
    """Non-negative features, as a detector's are."""

    description = {"kind": "random"}  # noqa: RUF012
    resume_key = None

    def __init__(self, names: list[str]) -> None:
        self.names = names

    def read(self, wanted) -> Iterator[NamedRegions]:
        generator = np.random.default_rng(0)
        for name in filter(wanted, self.names):
            yield NamedRegions(name, ImageRegions(generator.random((REGIONS, FEATURES), np.float32)), name)


def random_paragraphs() -> Iterator[str]:
    """About 5.7 sentences of 10.6 words, as Stanford's have, with words of Zipf's law."""
    generator = np.random.default_rng(0)
    while True:
        lengths = 3 + generator.negative_binomial(4, 0.345, 1 + generator.poisson(4.7))
        sentences = (" ".join(f"word{rank % 4000}" for rank in generator.zipf(1.3, one)) for one in lengths)
        yield " ".join(f"{sentence.capitalize()}." for sentence in sentences)


def full_size_store(out: Path, images: int, annotations: Path | None = None) -> paracap.Store:
    """Its paragraphs are random, or those of `annotations`, repeated where they are too few."""
    paragraphs = cycle(row.text for row in read_annotations(annotations)) if annotations else None
    texts = list(islice(paragraphs or random_paragraphs(), images))
    file = out.with_suffix(".json")
    file.write_text(json.dumps([{"image_id": name, "paragraph": text} for name, text in enumerate(texts)]))
    sentences = (one for text in texts for one in split_sentences(text))
    words = Vocabulary.from_counts(Counter(word for one in sentences for word in split_words(one)), 1).words
    words = [*words, *(f"filler{number}" for number in range(STANFORD_WORDS))][: STANFORD_WORDS - 2]
    source = RandomRegions(list(map(str, range(images))))
    return paracap.prepare(
        file, source, out=out, vocabulary=Vocabulary(words), tagger="textblob", progress=False
    )
