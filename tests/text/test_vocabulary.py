import pickle
from collections import Counter

import pytest

from paracap.errors import ParacapError
from paracap.text.vocabulary import END, UNKNOWN, Vocabulary

SENTENCES = [["the", "dog", "cat"]] * 4 + [["the", "yak"]] * 3


def test_rare_words_are_left_out_and_the_rest_go_by_count():
    counts = Counter(word for sentence in SENTENCES for word in sentence)
    assert Vocabulary.from_counts(counts).words == ["the", "cat", "dog"]
    assert Vocabulary.from_counts(counts, min_count=3).words == ["the", "cat", "dog", "yak"]


def test_real_words_come_after_the_two_special_ids():
    vocabulary = Vocabulary(["the", "dog"])
    assert (END, UNKNOWN, len(vocabulary)) == (0, 1, 4)
    assert vocabulary.encode(["dog", "yak", "the", "<end>"]) == [3, UNKNOWN, 2, UNKNOWN]
    assert vocabulary.decode([3, 2]) == ["dog", "the"]


def test_vocabularies_are_equal_when_their_ids_are():
    assert (
        pickle.loads(pickle.dumps(Vocabulary(["a", "b"]))) == Vocabulary(["a", "b"]) != Vocabulary(["b", "a"])
    )


def test_a_repeated_word_is_refused():
    with pytest.raises(ParacapError, match="repeats 'a'"):
        Vocabulary(["a", "b", "a"])
