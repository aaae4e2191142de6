import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paracap.text.sentences import split_sentences

# A bar marks each place where a sentence ends.
CASES = [
    "A dog runs.| It is brown.",
    "This is a kitchen.|Directly ahead is a stove.",
    "it is white.|the bike is red.| his hat is too",
    "THE STEPS ARE CEMENT.|A POLE HAS FLAGS.",
    "Is it a cat?| Yes!| It is.",
    "A sign for St. Mary's church hangs here.| It is old.",
    "The sign says East 34th St.| Both signs are green.",
    "Wall st. seems calm.",
    "Mr. Smith and Dr. Jones wave.",
    "A t.v. is on a stand.| A mirror is above the t.v.| A dresser is near.",
    "A U.S. Navy ship is in port.",
    "It costs 3.20 a pound.| The shirt says 7.| He is tall.",
    "It is bus No. 6 to town.",
    'The tail says "transavia.com" in green.',
    'The truck says "M. Way & Son" on top.',
    'The shirt says "Girl."| Behind her is a tree.',
    'The shirt says "Girl".|Behind her is a tree.',
    'A sign is red.|"Stop" is written on it.',
    'A sign says "Stop!" in white letters.',
    "He plays in the daytime..| He is swinging.",
    "It looks like... maybe a bird.",
    "The grass is short...| there is a base.",
    "A man stands\n|The sky is blue",
    "a man stands\n\n|the sky is blue",
    "a man stands\r\n\r\n|the sky is blue",
    "A man stands next\nto a tree.\r\n|He smiles.",
    "A man looks at the\nEiffel Tower.",
    "Things seen:\n|- a dog\n|- a cat",
    "1. A dog runs.| 2. A cat sleeps.",
    "## View\n\n|**1. Left:** A barn.\n|**2.** A pond.\n|### 3. Sky\n|It is grey.",
    "Things seen:\n|1. a dog\n|2) a cat\n|10. a bird",
    "- 1. A dog runs.| (b.) The cat sleeps.| IV. Birds fly.| 2.1. Fish swim. 3.",
    "कुत्ता दौड़ता है।| वह भूरा है।",
    "狗在跑。|牌子上写着「停！」|天很蓝",
    "A dog is on the sidewalk .| There is a tree .",
    "... A dog runs. . .",
]


@pytest.mark.parametrize("marked", CASES)
def test_sentences_end_at_the_marks(marked):
    assert split_sentences(marked.replace("|", "")) == [" ".join(part.split()) for part in marked.split("|")]


def test_a_stray_comma_after_a_full_stop_is_dropped():
    assert split_sentences("He wears shorts., A woman sits.") == ["He wears shorts.", "A woman sits."]


@pytest.mark.parametrize("text", ["", " \n", "...", "?!"])
def test_text_without_words_has_no_sentences(text):
    assert split_sentences(text) == []


@given(st.text("aB1 .!?\"')\n,…St", max_size=60))
def test_no_letter_is_lost_and_no_sentence_is_empty(text):
    letters = ["".join(filter(str.isalnum, sentence)) for sentence in split_sentences(text)]
    assert "".join(letters) == "".join(filter(str.isalnum, text))
    assert all(letters)


def test_real_paragraphs_have_the_published_length(real_data):
    rows = json.loads((real_data / "stanford-boxes/paragraphs_v1.json").read_text())
    sentences = [sentence for row in rows for sentence in split_sentences(row["paragraph"])]
    assert len(sentences) / len(rows) == pytest.approx(5.7, abs=0.1)
    assert sum("." in sentence.rstrip('."') for sentence in sentences) < 0.002 * len(sentences)
