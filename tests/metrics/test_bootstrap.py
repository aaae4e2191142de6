import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paracap.evaluation.score_tables import format_interval, format_p
from paracap.metrics.bootstrap import Estimate, interval, p_value, resample
from paracap.metrics.evaluation import Evaluator
from paracap.metrics.measure import Measure


def paired_p(first, second):
    runs = [{"score": Measure.mean(values, scale=1)} for values in (first, second)]
    one, other = resample(runs, resamples=250, seed=0)
    return p_value(other["score"] - one["score"])


def test_a_resample_scores_as_the_corpus_of_the_drawn_images(make_corpus):
    predictions, references = make_corpus(0, images=4)
    predictions[0] += f" {references[0][0]}"  # so that each order of BLEU has a match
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
    significant = sum(paired_p(*random.normal(size=(2, 100))) < 0.05 for _ in range(1500))
    assert 0.025 <= significant / 1500 <= 0.08


def test_pairing_finds_a_small_steady_gain():
    values = np.random.default_rng(0).normal(size=100)
    assert paired_p(values, values + 0.01) < 0.01
    assert paired_p(values, values) == 1


def test_runs_that_differ_only_by_the_smoothing_of_bleu_tie():
    evaluator = Evaluator([["a dog runs on the green grass"]] * 30, ["bleu"])
    runs = [
        evaluator.evaluate([text] * 30) for text in ("a dog sits by some grass", "a dog runs by some grass")
    ]
    assert 0 < runs[0].corpus["bleu4"] < runs[1].corpus["bleu4"] < 0.01
    one, other = resample([run.measures for run in runs], resamples=100, seed=0)
    assert p_value(other["bleu4"] - one["bleu4"]) == 1
    assert p_value(other["bleu3"] - one["bleu3"]) < 0.05


def estimates(*runs, resamples=200):
    """Each run is its scores [seeds, images]."""
    measures = [{"score": Measure.mean(values, scale=1)} for run in runs for values in run]
    resampled = iter(resample(measures, resamples, seed=0))
    return [Estimate.of(run.mean(axis=1), [next(resampled)["score"] for _ in run]) for run in runs]


def assert_agreement(bounds, p):
    excludes = bounds[0] > 0 or bounds[1] < 0
    low, high = map(float, format_interval(bounds).strip("[]").split(","))
    assert (p < 0.05, low > 0 or high < 0, float(format_p(p).lstrip("<")) < 0.05) == (excludes,) * 3


@pytest.mark.parametrize("resamples", [100, 119, 120, 999, 1999, 2000, 10_000])
@pytest.mark.parametrize("beyond", [0.0, -1e-9, -5.0])
def test_the_interval_and_p_agree_at_the_edge(resamples, beyond):
    excluded = set()
    for reaching in range(resamples // 40 - 2, resamples // 40 + 3):
        values = np.where(np.arange(resamples) < reaching, beyond, 0.004)
        for differences in (values, -values):
            assert_agreement(interval(differences), p_value(differences))
            excluded.add(p_value(differences) < 0.05)
    assert excluded == {True, False}


@settings(max_examples=200)
@given(
    draw=st.integers(0, 10**6),
    seeds=st.sampled_from([(1, 1), (1, 1), (1, 1), (2, 2), (3, 3), (3, 1), (2, 5)]),
    images=st.integers(2, 60),
    resamples=st.integers(100, 400),
    share=st.sampled_from([0.05, 0.3, 1]),
    scale=st.sampled_from([1e-4, 0.01, 100]),
    whole=st.booleans(),
)
def test_the_interval_and_p_agree_on_skewed_and_tied_scores(
    draw, seeds, images, resamples, share, scale, whole
):
    random = np.random.default_rng(draw)
    runs = [random.exponential(size=(count, images)) * (random.random(images) < share) for count in seeds]
    runs[0] *= random.uniform(1, 4)
    one, other = estimates(*(scale * (run.round() if whole else run) for run in runs), resamples=resamples)
    test = one.test_against(other, draw)
    assert_agreement(test["interval"], test["p"])


def test_the_same_seeds_in_another_order_tie():
    run = np.random.default_rng(0).random((3, 20))
    one, other = estimates(run, run[[1, 2, 0]])
    test = one.test_against(other, seed=0)
    assert (test["difference"], test["image_interval"]) == (0, [0, 0])


def test_without_luck_in_the_images_the_interval_is_students():
    margin, steady = 4.303 / np.sqrt(3), Estimate(np.array([1.0]), np.ones(2000))
    varied = Estimate(np.array([1.0, 2.0, 3.0]), np.full(2000, 2.0))
    assert varied.interval(seed=0) == pytest.approx([2 - margin, 2 + margin], abs=0.05)
    test = varied.test_against(steady, seed=0)
    assert test["interval"] == pytest.approx([1 - margin, 1 + margin], abs=0.05)
    assert test["p"] == pytest.approx(0.225, abs=0.005)  # t = √3, with two degrees of freedom


@pytest.mark.parametrize("seeds", [(3, 3), (3, 4)])
def test_the_interval_covers_the_truth_where_that_of_the_images_alone_fails(seeds):
    random = np.random.default_rng(0)
    both = images_alone = 0
    for trial in range(60):
        runs = [random.normal(size=(count, 1)) + random.normal(size=(count, 100)) for count in seeds]
        one, other = estimates(runs[0] + random.normal(size=100), runs[1])
        test = one.test_against(other, trial)
        both += np.prod(test["interval"]) < 0
        images_alone += np.prod(test["image_interval"]) < 0
    assert both >= 55
    assert images_alone < 36
