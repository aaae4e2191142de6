from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paracap.metrics.ngrams import ABSENT, Overlap, count_ngrams

TEXTS = st.lists(st.lists(st.integers(0, 3), max_size=8), max_size=5)


def spelt_out(table):
    """The n-grams of each order as tuples of words, by number."""
    words = list(table.words)
    ngrams = [[(word,) for word in words]]
    for keys in table.keys[1:]:
        ngrams.append([(*ngrams[-1][key // len(words)], words[key % len(words)]) for key in keys])
    return ngrams


@given(TEXTS)
def test_counts_equal_those_of_tuples(texts):
    table, counts = count_ngrams(texts)
    for order, (ngrams, rows) in enumerate(zip(spelt_out(table), counts, strict=True), start=1):
        found = {
            (text, ngrams[ngram]): count for text, ngram, count in zip(*vars(rows).values(), strict=True)
        }
        assert found == Counter(
            (text, tuple(words[start : start + order]))
            for text, words in enumerate(texts)
            for start in range(len(words) - order + 1)
        )


@given(TEXTS, TEXTS)
def test_one_table_finds_the_ngrams_of_another(own_texts, other_texts):
    own, other = count_ngrams(own_texts)[0], count_ngrams(other_texts)[0]
    for known, sought, numbers in zip(spelt_out(own), spelt_out(other), own.numbers_of(other), strict=True):
        assert numbers.tolist() == [known.index(ngram) if ngram in known else ABSENT for ngram in sought]


def test_an_image_without_references_is_refused():
    with pytest.raises(ValueError, match="one or more references"):
        Overlap([["a"], ["b"]], [[["a"]], []])
