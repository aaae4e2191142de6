import math
import statistics

import pytest

from paracap.metrics.evaluation import Evaluator

DOG, SKY, BUS = "One brown dog runs.", "The sky is blue.", "Two buses wait outside."


def evaluate(predictions, references, **options):
    return Evaluator(references, ["sentence_level"], **options).evaluate(predictions)


def test_sentences_are_paired_by_position():
    evaluation = evaluate([f"{DOG} {BUS} {SKY}"], [[f"{DOG} {SKY} {BUS}"]])
    assert evaluation.by_position["sentence_bleu4"]["mean"] == pytest.approx([100, 0, 0, 0, 0, 0], abs=1e-6)
    assert evaluation.corpus["sentence_bleu4"] == pytest.approx(100 / 6)


def test_only_six_positions_count():
    assert evaluate([DOG * 6 + SKY], [[DOG * 6 + BUS]]).corpus["sentence_cider"] == pytest.approx(1000)


def test_positions_that_the_reference_lacks_can_be_skipped():
    predictions, references = [DOG, f"{DOG} {SKY} {BUS}"], [[f"{DOG} {SKY}"], [DOG]]
    assert evaluate(predictions, references).per_image["sentence_bleu1"] == pytest.approx([100 / 6] * 2)
    skipped = evaluate(predictions, references, skip_absent_positions=True)
    assert skipped.per_image["sentence_bleu1"] == pytest.approx([50, 100])


def test_every_reference_that_reaches_a_position_serves_it():
    evaluation = evaluate([f"{DOG} {SKY}"], [[DOG, f"{BUS} {SKY}"]])
    assert evaluation.by_position["sentence_bleu4"]["mean"][:2] == pytest.approx([100, 100])


def test_cider_star_weighs_every_ngram_alike():
    # Two of three unigrams and one of two bigrams match, and the lengths are equal.
    curve = evaluate(["A red car."], [["A red bus."]]).by_position["sentence_cider"]
    assert curve["mean"][0] == pytest.approx(1000 * (2 / 3 + 1 / 2) / 4)


def test_margins_are_those_of_a_95_percent_interval():
    evaluation = evaluate([DOG, DOG, SKY], [[DOG]] * 3)
    margin = 1.96 * statistics.stdev([100, 100, 0]) / math.sqrt(3)
    assert evaluation.by_position["sentence_bleu1"]["margin"][0] == pytest.approx(margin, rel=1e-4)
    assert evaluation.corpus["sentence_bleu1_margin"] == pytest.approx(margin / 6, rel=1e-4)
