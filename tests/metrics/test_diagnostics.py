import pytest

from paracap.metrics.coverage import frequent_nouns, object_coverage, object_precision
from paracap.metrics.evaluation import Evaluator
from paracap.metrics.repetition import find_repeats, has_bad_ending, repeated_trigrams


@pytest.mark.parametrize(
    ("paragraph", "labels"),
    [
        ("the train is white. the train is white", "new immediate"),
        ("the train is white. a man waits. the train is white", "new new delayed"),
        ("the train is white. the train is white. the train is white", "new immediate immediate"),
        ("the train is white. there is a white train", "new immediate"),
        ("a man wears a black shirt. a man wears a shirt", "new immediate"),
        ("a man wears a black shirt. a man wears a black helmet", "new new"),
        ("the sky is blue. the sky is blue and clear", "new new"),
        ("there is a. it is the. there is a", "new new delayed"),
    ],
)
def test_repeats(paragraph, labels):
    sentences = [sentence.split() for sentence in paragraph.split(".")]
    assert [label.value for label in find_repeats(sentences)] == labels.split()


@pytest.mark.parametrize(
    ("sentence", "is_bad"),
    [("a man with a", True), ("the water is very and", True), ("he has a hat on", False), ("", False)],
)
def test_bad_endings(sentence, is_bad):
    assert has_bad_ending(sentence.split()) is is_bad


@pytest.mark.parametrize(("words", "count"), [("", 0), ("ab", 0), ("abcabc", 1), ("aaaaa", 2)])
def test_repeated_trigrams(words, count):
    assert repeated_trigrams(list(words)) == count


def test_frequent_nouns_counts_only_uses_as_a_noun():
    sentences = [
        (["light", "light", "dog"], ["ADJ", "ADJ", "NOUN"]),
        (["light", "dog", "cat"], ["NOUN", "NOUN", "NOUN"]),
    ]
    assert frequent_nouns(sentences) == ["dog", "cat", "light"]
    assert frequent_nouns(sentences, count=1) == ["dog"]


def test_coverage_and_precision_count_each_object_once():
    objects = {"dog", "cat", "car", "sky"}
    prediction, reference = ["a", "dog", "dog", "car"], ["a", "dog", "cat", "sky", "sky"]
    assert object_coverage(prediction, reference, objects) == pytest.approx(1 / 3)
    assert object_precision(prediction, reference, objects) == pytest.approx(1 / 2)
    assert object_coverage(prediction, ["a"], objects) == 0


def test_a_corpus_worked_out_on_paper():
    predictions = ["A dog runs. A dog runs. A cat with a. A dog runs.", ""]
    references = [["A dog sits by a car."], ["A cat. The sky."]]
    scores = (
        Evaluator(references, ["diagnostics"], objects={"dog", "cat", "car"}).evaluate(predictions).corpus
    )
    expected = {
        "immediate_repetition": 25,
        "delayed_repetition": 25,
        "bad_endings": 25,
        "repeated_trigrams": 100 * 3 / 11,
        "coverage": 25,
        "object_precision": 25,
        "words": 6.5,
        "sentences": 2,
        "distinct1": 100 * 5 / 13,
        "distinct_first_sentences": 1,
        "reference_immediate_repetition": 0,
        "reference_coverage": 100,
        "reference_words": 5,
        "reference_sentences": 1.5,
        "reference_distinct_first_sentences": 2,
    }
    assert {key: scores[key] for key in expected} == pytest.approx(expected)


def test_published_runs_repeat_themselves_far_more_than_people_do(published_run):
    predictions, references, _ = published_run
    scores = Evaluator(references[:800], ["diagnostics"]).evaluate(predictions[:800]).corpus
    for key in ("immediate_repetition", "delayed_repetition"):
        assert scores[f"reference_{key}"] < 0.1 < 0.5 < scores[key]
