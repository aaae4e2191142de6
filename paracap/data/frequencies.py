"""What the training split says of its words: document frequencies, objects and lengths."""

from collections.abc import Callable
from itertools import chain

import numpy as np

from paracap.data.store import Store
from paracap.data.tokenizer import Tokenizer
from paracap.metrics.cider import LENGTH_SIGMA, DocumentFrequencies
from paracap.metrics.coverage import OBJECT_COUNT, frequent_nouns
from paracap.metrics.ngrams import NgramTable
from paracap.text.tagging import TAGS
from paracap.text.words import flatten_words

Sentences = list[list[str]]


def training_frequencies(
    store: Store, tokens: Callable[[Sentences], list[str]] = flatten_words
) -> DocumentFrequencies:
    """The document frequencies of the whole, uncut training paragraphs."""
    references = [
        [tokens(one.sentences) for one in store.paragraphs(image)] for image in store.splits["train"]
    ]
    return _without_singles(DocumentFrequencies.from_references(references))


def training_objects(store: Store, count: int = OBJECT_COUNT) -> list[str]:
    """The most frequent nouns of the training paragraphs."""
    paragraphs = chain.from_iterable(map(store.paragraphs, store.splits.get("train", [])))
    return frequent_nouns(
        (pair for one in paragraphs for pair in zip(one.sentences, one.tags, strict=True)), count
    )


def commonest_tags(store: Store) -> np.ndarray:
    """[V] each word's, as its place in `TAGS`. A word that no training paragraph has is `OTHER`."""
    counts = np.zeros((len(store.vocabulary), len(TAGS)))
    counts[:, TAGS.index("OTHER")] = 0.5
    for one in chain.from_iterable(map(store.paragraphs, store.split("train"))):
        np.add.at(
            counts,
            (
                store.vocabulary.encode(flatten_words(one.sentences)),
                list(map(TAGS.index, flatten_words(one.tags))),
            ),
            1,
        )
    return counts.argmax(1)


def training_length(store: Store, tokenizer: Tokenizer) -> int:
    """The words to reach, so that a paragraph ends at the commonest length of the training paragraphs."""
    paragraphs = [
        tokenizer.word_counts(one) for image in store.split("train") for one in store.paragraphs(image)
    ]
    lengths = np.array(list(map(sum, paragraphs)))
    # The mode under CIDEr's own tolerance, widened as Silverman's rule does for few examples.
    spread = min(lengths.std(), np.ptp(np.percentile(lengths, [25, 75])) / 1.34)
    variance = LENGTH_SIGMA**2 + (0.9 * spread * len(lengths) ** -0.2) ** 2
    candidates = np.arange(lengths.max() + 1)
    seen, counts = np.unique(lengths, return_counts=True)
    closeness = np.exp(-((candidates[:, None] - seen) ** 2) / (2 * variance)) @ counts
    # The sentence that reaches the number goes on for about half its length.
    overshoot = (lengths.sum() / sum(map(len, paragraphs)) - 1) / 2
    return max(round(candidates[closeness.argmax()] - overshoot), 1)


def _without_singles(frequencies: DocumentFrequencies) -> DocumentFrequencies:
    """Drop the longer n-grams of one image only. They are most of the table, and weigh as unseen ones do."""
    words = len(frequencies.table.words)
    keys, counts, renumbered = frequencies.table.keys[:1], frequencies.counts[:1], np.arange(words)
    for order_keys, order_counts in zip(frequencies.table.keys[1:], frequencies.counts[1:], strict=True):
        kept = order_counts > 1
        keys.append(renumbered[order_keys[kept] // words] * words + order_keys[kept] % words)
        counts.append(order_counts[kept])
        renumbered = kept.cumsum() - 1
    return DocumentFrequencies(NgramTable(frequencies.table.words, keys), counts, frequencies.images)
