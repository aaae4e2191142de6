"""Loading METEOR's tables takes seconds, so the tests that score share one JVM."""

import os
import subprocess
import sys
from contextlib import closing

import pytest

from paracap.metrics import torchmetrics
from paracap.metrics.evaluation import Evaluator
from paracap.metrics.java import JavaError
from paracap.metrics.meteor import Meteor, check_meteor

ONE_IMAGE = [["a", "dog"]], [[["a", "dog"]]]


@pytest.fixture(scope="module")
def meteor():
    """Started for a German user, whose decimal comma derails the toolkit."""
    with closing(Meteor()) as scorer:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE")
            scorer.start()
        yield scorer


def test_published_runs(meteor, published_run):
    predictions, references, stored = published_run
    evaluation = Evaluator(references, ["meteor"], meteor).evaluate(predictions)
    assert evaluation.corpus["meteor"] == pytest.approx(stored["meteor"][0], abs=1e-8)
    assert evaluation.per_image["meteor"] == pytest.approx(stored["meteor"][1], abs=1e-8)


@pytest.mark.parametrize("seed", range(2))
def test_our_last_formula_equals_the_jars(meteor, make_corpus, seed):
    predictions, references = make_corpus(seed)
    predictions[0], references[0] = "A café\nis ||| open", ["The <a b='|||'> café\r\nopens"]
    ours = Evaluator(references, ["meteor"], meteor).evaluate(predictions)
    official = Evaluator(references, ["meteor"], meteor, official=True).evaluate(predictions)
    assert {0, 100} < set(ours.per_image["meteor"].round(6))
    assert ours.corpus == pytest.approx(official.corpus)
    assert ours.per_image["meteor"] == pytest.approx(official.per_image["meteor"])


def test_separators_and_line_breaks_do_not_shift_the_replies(meteor):
    predictions = [["a", "|||", "red\ndog"], ["a\rcat"], [], ["sky"]]
    references = [[["a", "red", "dog"]], [["a", "|||", "cat"]], [["tree"]], [["bus"]]]
    assert meteor.measure(predictions, references).per_image() == pytest.approx([100, 100, 0, 0])


def test_one_jvm_serves_paragraphs_and_sentences(meteor):
    process = meteor.start().process
    evaluator = Evaluator([["A dog runs. The sky is blue."]], ["meteor", "sentence_level"], meteor)
    evaluation = evaluator.evaluate(["A dog runs. Cars."])
    assert evaluation.by_position["sentence_meteor"]["mean"] == pytest.approx([100, 0, 0, 0, 0, 0])
    assert meteor.start().process is process


def test_the_torchmetrics_classes_share_one_jvm_until_it_is_closed(meteor, monkeypatch):
    monkeypatch.setattr(torchmetrics, "_METEOR", meteor)  # already loaded
    process, batch = meteor.start().process, (["1"], ["A dog."], [["A dog."]])
    assert torchmetrics.MeteorScore()(*batch).item() == pytest.approx(100)
    assert torchmetrics.ParagraphScores(["meteor"])(*batch)["meteor"].item() == pytest.approx(100)
    assert process.poll() is None
    torchmetrics.close_meteor()
    assert process.poll() is not None


def test_missing_java_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(JavaError, match=r"no `java` on the PATH.*Install"):
        check_meteor()


def test_a_jvm_that_cannot_start_shows_its_error(monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:+NoSuchOption")
    with pytest.raises(JavaError, match="Unrecognized VM option"):
        check_meteor()
    with pytest.raises(JavaError, match="Unrecognized VM option"):
        Meteor().measure(*ONE_IMAGE)


def test_a_jvm_that_runs_out_of_memory_shows_its_error(monkeypatch):
    monkeypatch.setenv("_JAVA_OPTIONS", "-Xmx16m")
    with pytest.raises(JavaError, match="OutOfMemoryError"):
        Meteor().measure(*ONE_IMAGE)


def test_a_reply_that_is_not_counts_is_refused(monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-verbose:class")
    with pytest.raises(JavaError, match="in place of 23 counts"):
        Meteor().measure(*ONE_IMAGE)


def test_a_silent_jvm_times_out_and_is_ended():
    scorer = Meteor(timeout=0.01)
    process = scorer.start().process
    with pytest.raises(JavaError, match=r"no answer in 0\.01 s"):
        scorer.measure(*ONE_IMAGE)
    assert process.poll() is not None


def test_the_jvm_ends_with_its_block_after_an_error():
    with pytest.raises(KeyError), closing(Meteor()) as scorer:  # noqa: PT012
        process = scorer.start().process
        raise KeyError
    assert process.poll() is not None


def test_the_jvm_ends_with_python():
    program = (
        "from paracap.metrics.meteor import Meteor; kept = Meteor(); print(kept.start().process.pid); 1 / 0"
    )
    process_id = int(subprocess.run([sys.executable, "-c", program], capture_output=True, check=False).stdout)
    with pytest.raises(ProcessLookupError):
        os.kill(process_id, 0)
