import copy
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from paracap import ParacapError, score
from paracap.metrics.cider import DocumentFrequencies
from paracap.metrics.torchmetrics import (
    BleuScore,
    CiderScore,
    MeteorScore,
    ParagraphScores,
    RougeLScore,
)

METRICS = ["bleu", "rouge_l", "cider", "sentence_level", "diagnostics"]
DOG = ["1"], ["A dog runs far."], [["A dog runs far."]]


@pytest.fixture
def rows(make_corpus):
    return [(str(image), *texts) for image, texts in enumerate(zip(*make_corpus(0, images=11), strict=True))]


def scored(rows, metrics, **options):
    """The numbers of `paracap.score`."""
    predictions, references = ({row[0]: row[column] for row in rows} for column in (1, 2))
    scores = score(predictions, references, metrics, **options)
    return {key: value for key, value in scores.items() if isinstance(value, int | float)}


def numbers(scores):
    return {key: value.item() for key, value in scores.items()}


def test_batches_score_as_one_corpus(rows):
    metric = ParagraphScores(METRICS, objects=["dog", "man"])
    metric.update(["old"], ["Forgotten."], [["By the reset."]])
    metric.reset()
    for batch in (rows[7:], rows[:7], rows[:2]):
        metric.update(*zip(*batch, strict=True))
    expected = scored(rows, METRICS, objects=["dog", "man"])
    assert numbers(copy.deepcopy(metric).compute()) == pytest.approx(expected, rel=1e-6)


def test_ranks_agree_with_one_process(rows, tmp_path):
    # The shards are uneven, the last is padded with a repeat, and the first rank, which scores, has none.
    shards, metrics = [[], rows[:7], [*rows[7:], rows[0]]], ["bleu", "cider", "sentence_level"]
    (tmp_path / "job.json").write_text(json.dumps([metrics, shards]))
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    program = [sys.executable, Path(__file__).with_name("ranks.py"), tmp_path]
    subprocess.run(program, check=True, timeout=200, env=os.environ | loopback)
    for rank in range(len(shards)):
        before_any_update, first, again = json.loads((tmp_path / f"{rank}.json").read_text())
        assert before_any_update == {"images": 0}
        assert first == again == pytest.approx(scored(rows, metrics), rel=1e-6)


def test_single_scores(rows):
    expected = scored(rows, "bleu,rouge_l,cider")
    for key, metric in {"bleu2": BleuScore(2), "rouge_l": RougeLScore(), "cider": CiderScore()}.items():
        metric(*zip(*rows[:5], strict=True))
        metric(*zip(*rows[5:], strict=True))
        assert metric.compute().item() == pytest.approx(expected[key])


def test_one_image_scores_zero_unless_frequencies_are_stored():
    assert numbers(ParagraphScores()(*DOG)) == {"cider": 0, "cider_no_length_penalty": 0, "images": 1}
    frequencies = DocumentFrequencies.from_references([[["a", "dog"]], [["a", "cat"]]])
    assert CiderScore(frequencies)(*DOG).item() == pytest.approx(1000)


def test_half_precision_leaves_the_texts_alone():
    metric = RougeLScore()
    metric.update(*DOG)
    assert metric.set_dtype(torch.bfloat16).compute().item() == pytest.approx(100)


def test_meteor_needs_no_java(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert MeteorScore()(["1"], ["The dogs."], [["The dog."]]).item() == pytest.approx(25 + 0.6 * 75)


def test_chinese_needs_its_tokenizer():
    batch = ["1"], ["一只猫睡在桌子上"], [["一只狗睡在桌子上"]]
    with pytest.raises(ParacapError, match="pass tokenizer characters"):
        BleuScore(1)(*batch)
    assert BleuScore(1, tokenizer="characters")(*batch).item() == pytest.approx(100 * 7 / 8)


def test_mistakes_are_refused():
    with pytest.raises(ParacapError, match="no metric 'spice'"):
        ParagraphScores(["spice"])
    with pytest.raises(ValueError, match="list of one or more references"):
        ParagraphScores().update(["1"], ["A dog."], ["A dog."])
