import pytest

from paracap.text.phrases import parse_phrase, phrase_spans
from paracap.text.scene_graph import NODES, RegionCaption, describe

TAG_OF = {"a": "DET", "the": "DET", "is": "VERB", "are": "VERB", "and": "CONJ", "two": "NUM", "it": "PRON"}
TAG_OF |= {"in": "ADP", "on": "ADP", "riding": "GERUND", "red": "ADJ", "old": "ADJ", "blue": "ADJ"}
TAG_OF |= {"made": "PARTICIPLE", "of": "ADP"}
LEFT, NEARLY_LEFT, RIGHT = (0, 0, 4, 4), (0, 0, 4, 3), (3, 0, 7, 4)


def tagged(text):
    return text.split(), [TAG_OF.get(word, "NOUN") for word in text.split()]


def described(*captions):
    parsed = [
        RegionCaption(parse_phrase(*tagged(text)), box, -rank) for rank, (text, box) in enumerate(captions)
    ]
    return list(map(" ".join, describe(parsed[::-1])))


@pytest.mark.parametrize(
    ("sentence", "phrases"),
    [
        (
            "a man in a red shirt is riding a horse on the beach",
            ["a man in a red shirt", "a horse on the beach"],
        ),
        ("the sky is blue and two dogs are riding", ["the sky is blue", "two dogs are riding"]),
        ("it is red", []),
    ],
)
def test_a_sentence_is_cut_into_short_phrases(sentence, phrases):
    words, tags = tagged(sentence)
    assert [" ".join(words[start:stop]) for start, stop in phrase_spans(tags)] == phrases


def test_relations_come_first_and_the_other_things_are_listed():
    assert described(("two dogs", RIGHT), ("a man riding a horse", LEFT), ("the sky is blue", RIGHT)) == [
        "a man riding a horse",
        "there are two dogs",
        "there is the blue sky",
    ]


def test_a_word_is_one_thing_where_its_boxes_overlap():
    assert described(
        ("a man in a shirt", LEFT), ("the man is old", NEARLY_LEFT), ("a man on a bus", LEFT)
    ) == [
        "an old man in a shirt",
        "the man on a bus",
    ]
    assert described(("a man", LEFT), ("a old man", RIGHT)) == ["there is a man", "there is an old man"]
    assert described(("a man", (0, 0, 0, 0)), ("a old man", (0, 0, 0, 0))) == ["there is an old man"]


def test_two_things_with_one_caption_get_one_sentence():
    assert described(("a man", LEFT), ("a man", RIGHT)) == ["there is a man"]


def test_a_noun_that_no_caption_counts_gets_no_indefinite_article():
    assert described(("the table made of wood", LEFT), ("a table", LEFT), ("a dog on the snow", RIGHT)) == [
        "a table made of wood",
        "a dog on the snow",
    ]


def test_only_the_best_nodes_are_kept():
    sentences = described(*((f"a thing{number}", LEFT) for number in range(40)))
    assert sentences == [f"there is a thing{number}" for number in range(NODES)]
