import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paracap.text.display import listed, printable, quoted
from paracap.text.sentences import split_sentences
from paracap.text.words import split_words, write_sentence


@pytest.mark.parametrize(
    ("sentence", "words"),
    [
        ("The man's T-shirt isn't red.", "the man 's t-shirt is n't red"),
        ("It’s\xa0brown", "it 's brown"),
        ('A sign (red & white) says "Stop" = go', "a sign red white says stop go"),
        ("...", ""),
    ],
)
def test_words_are_the_scorers_tokens_without_symbols(sentence, words):
    assert split_words(sentence) == words.split()


@pytest.mark.parametrize(
    ("words", "prose"),
    [
        ("the man 's hat is n't red", "The man's hat isn't red."),
        ("i think i 'm right", "I think I'm right."),
        ("he can not see", "He cannot see."),
        ("it is on the t.v.", "It is on the t.v."),
        ("2 dogs run", "2 dogs run."),
        ("", ""),
    ],
)
def test_words_become_prose(words, prose):
    assert write_sentence(words.split()) == prose


WORDS = "a i the man 's n't 're can not is ca st st. t.v. no 3 3.20 10:20 o'clock t-shirt café b dr gon na"


@settings(max_examples=400)
@given(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=6))
def test_any_order_of_words_survives_the_way_through_prose(words):
    assert split_words(write_sentence(words)) == words


def test_real_sentences_survive_the_way_through_prose(real_data):
    for row in json.loads((real_data / "stanford-boxes/paragraphs_v1.json").read_text()):
        for words in map(split_words, split_sentences(row["paragraph"])):
            assert split_words(write_sentence(words)) == words


def test_users_text_is_made_harmless_and_short():
    assert printable("\x1b[31mcafé [bold]\n") == "\\x1b[31mcafé [bold]\\n"
    assert len(quoted("x" * 10_000)) < 70
    assert listed(["a", "b", "c"], most=2) == "'a', 'b' and 1 more"
