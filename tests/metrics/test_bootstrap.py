import numpy as np
import pytest

from paracap.metrics.bootstrap import interval, p_value, resample
from paracap.metrics.evaluation import Evaluator
from paracap.metrics.measure import Measure


def paired_p(first, second):
    runs = [{"score": Measure.mean(values, scale=1)} for values in (first, second)]
    one, other = resample(runs, resamples=250, seed=0)
    return p_value(second.mean() - first.mean(), other["score"] - one["score"])


def test_a_resample_scores_as_the_corpus_of_the_drawn_images(make_corpus):
    predictions, references = make_corpus(0, images=4)
    metrics, drawn = ["bleu", "rouge_l", "diagnostics"], [0, 0, 2, 3]
    measures = Evaluator(references, metrics).evaluate(predictions).measures
    direct = Evaluator([references[image] for image in drawn], metrics).evaluate(
        [predictions[image] for image in drawn]
    )
    for key, measure in measures.items():
        assert measure.resampled(np.array([[2, 0, 1, 1]])) == pytest.approx([direct.corpus[key]])


def test_the_interval_of_a_mean_is_the_textbook_one():
    values = np.random.default_rng(0).normal(size=400)
    (scores,) = resample([{"score": Measure.mean(values, scale=1)}], resamples=4050, seed=0)
    margin = 1.96 * values.std() / 20
    assert interval(scores["score"]) == pytest.approx(
        [values.mean() - margin, values.mean() + margin], abs=0.008
    )


def test_equally_good_runs_differ_significantly_about_one_time_in_twenty():
    random = np.random.default_rng(0)
    significant = sum(paired_p(*random.normal(size=(2, 100))) < 0.05 for _ in range(400))
    assert 10 <= significant <= 32


def test_pairing_finds_a_small_steady_gain():
    values = np.random.default_rng(0).normal(size=100)
    assert paired_p(values, values + 0.01) < 0.01
    assert paired_p(values, values) == 1
