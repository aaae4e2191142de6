"""Our METEOR against the jar's: its stored scores of two runs, and its answers for texts made here."""

import gzip
import json
import random

import numpy as np
import pytest

from paracap import ParacapError
from paracap.metrics import official
from paracap.metrics.evaluation import Evaluator
from paracap.metrics.meteor import meteor, paraphrases
from paracap.metrics.official import official_scores
from paracap.text.word_rules import WORD_RULES

# Stems, synonyms, irregular forms, paraphrases, and what `-norm` takes apart.
PIECES = [
    "a",
    "the",
    "of",
    "in",
    "on",
    "is",
    "are",
    "there is",
    "man",
    "men",
    "guy",
    "car",
    "cars",
    "automobile",
    "big",
    "large",
    "larger",
    "geese",
    "goose",
    "sat",
    "sits\n    ",
    "realization",
    "realize",
    "evening",
    "even",
    "in front of",
    "before",
    "a lot of",
    "many",
    "a number of",
    "next to",
    "near",
    "close to",
    "t-shirt\n    ",
    "black-and-white",
    "U.S.",
    "st.",
    "No. 5",
    "vs. 3",
    "man's",
    "n't",
    "'90s",
    "1,000",
    "a,b",
    "“hi”",
    "café",
    "狗",
    "...",
    "--",
    "3.5",
    ".",
]


def test_published_runs(published_run):
    predictions, references, stored = published_run
    evaluation = Evaluator(references, ["meteor"]).evaluate(predictions)
    assert evaluation.corpus["meteor"] == pytest.approx(stored["meteor"][0], abs=1e-8)
    assert evaluation.per_image["meteor"] == pytest.approx(stored["meteor"][1], abs=1e-8)


def test_it_equals_the_jar_on_short_captions_and_on_odd_texts(real_data, monkeypatch):
    """One JVM answers for both, started for a German user, whose decimal comma derails the toolkit."""
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE")
    folder, captions = real_data / "coco-photos", {}
    for row in json.loads((folder / "annotations/captions_val2017.json").read_text())["annotations"]:
        captions.setdefault(row["image_id"], []).append(row["caption"])
    rows = map(json.loads, (folder / "pairs.jsonl").read_text().splitlines())
    cases = [(row["false"], captions[row["image_id"]]) for row in rows]
    cases += [(own[0], own[1:]) for own in captions.values()]
    generator = random.Random(0)

    def text():
        return " ".join(piece.strip() for piece in generator.choices(PIECES, k=generator.randint(1, 50)))

    cases += [(text(), [text() for _ in range(generator.randint(1, 3))]) for _ in range(300)]
    cases += [
        ("", ["a dog"]),
        ("a big large car", ["a big large car"]),
        ("cars", ["car"]),
        ("a " * 90, ["a " * 70]),
    ]
    predictions, references = zip(*cases, strict=True)
    rules = WORD_RULES["spaces"]
    corpus, images = official_scores(predictions, references, ["meteor"], rules)["meteor"]
    ours = Evaluator(references, ["meteor"], rules=rules).evaluate(predictions)
    assert ours.per_image["meteor"] == pytest.approx(100 * images, abs=1e-8)
    assert ours.corpus["meteor"] == pytest.approx(100 * corpus, abs=1e-8)


def test_sentences_are_scored_too_and_there_may_be_none():
    evaluator = Evaluator([["A dog runs. The sky is blue."]], ["meteor", "sentence_level"])
    by_position = evaluator.evaluate(["A dog runs. Cars."]).by_position["sentence_meteor"]
    assert by_position["mean"] == pytest.approx([100, 0, 0, 0, 0, 0])
    assert evaluator.evaluate([""]).corpus["sentence_meteor"] == 0
    assert meteor([[], ["dog"]], [[[]], [[]]]).per_image().tolist() == [0, 0]


def test_the_cache_is_made_once_and_again_if_damaged_and_is_not_needed(tmp_path, monkeypatch):
    table = tmp_path / "table.gz"
    table.write_bytes(gzip.compress(b"0.5\na lot of\nmany\n0.1\nmany\nseveral\n"))
    monkeypatch.setattr(paraphrases, "TABLE", str(table))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    load = paraphrases.paraphrases.__wrapped__
    made = load()
    assert (len(made.hashes), len(made.first)) == (3, 2)
    [cache] = (tmp_path / "paracap").iterdir()
    written = cache.stat().st_mtime_ns
    np.testing.assert_equal(load(), made)
    assert cache.stat().st_mtime_ns == written
    whole = cache.read_bytes()
    cache.write_bytes(whole[:150] + bytes(70) + whole[220:])
    np.testing.assert_equal(load(), made)
    assert cache.read_bytes()[150:220] == whole[150:220]
    monkeypatch.setenv("XDG_CACHE_HOME", str(table))  # no folder can be made there
    np.testing.assert_equal(load(), made)


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("PATH", "", "no `java` on the PATH.*install"),
        ("JAVA_TOOL_OPTIONS", "-XX:+NoSuchOption", "Unrecognized VM option"),
        ("_JAVA_OPTIONS", "-Xmx16m", "OutOfMemoryError"),
    ],
)
def test_a_jvm_that_fails_is_named(variable, value, message, monkeypatch):
    monkeypatch.setenv(variable, value)
    with pytest.raises(ParacapError, match=message):
        official_scores(["a dog"], [["a dog"]], ["meteor"], WORD_RULES["spaces"])


def test_a_silent_jvm_times_out(monkeypatch):
    monkeypatch.setattr(official, "TIMEOUT", 0.01)
    with pytest.raises(ParacapError, match=r"no answer in 0\.01 s"):
        official.official_lines(["A dog."])
