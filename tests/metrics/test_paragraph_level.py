"""BLEU, ROUGE-L and CIDEr-D against pycocoevalcap, and against the scores that it gave published runs."""

import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge, my_lcs
from pycocoevalcap.tokenizer import ptbtokenizer

from paracap.metrics.cider import DocumentFrequencies, cider_d
from paracap.metrics.evaluation import Evaluator
from paracap.metrics.official import official_lines
from paracap.metrics.rouge import longest_common_subsequence
from paracap.text.tokenizer import tokenize

WITHOUT_JAVA = ("bleu", "rouge_l", "cider")


def assert_scores(evaluation, expected, scale=1):
    for key, (corpus, images) in expected.items():
        assert evaluation.corpus[key] == pytest.approx(scale * corpus, abs=1e-8), key
        assert evaluation.per_image[key] / scale == pytest.approx(images, abs=1e-8), key


def test_published_runs(published_run):
    predictions, references, stored = published_run
    evaluation = Evaluator(references, WITHOUT_JAVA).evaluate(predictions)
    assert len(stored) == 7
    assert_scores(evaluation, {key: scores for key, scores in stored.items() if key != "meteor"})


@pytest.mark.parametrize("seed", range(20))
def test_generated_corpora(make_corpus, seed):
    predictions, references = make_corpus(seed, images=1 + 2 * seed)
    predicted = {image: [" ".join(tokenize(text))] for image, text in enumerate(predictions)}
    referenced = {image: [" ".join(tokenize(text)) for text in own] for image, own in enumerate(references)}
    bleu = zip(*Bleu(4).compute_score(referenced, predicted, verbose=0), strict=True)
    expected = {f"bleu{order}": scores for order, scores in enumerate(bleu, start=1)}
    expected["rouge_l"] = Rouge().compute_score(referenced, predicted)
    expected["cider"] = Cider().compute_score(referenced, predicted)
    assert_scores(Evaluator(references, WITHOUT_JAVA).evaluate(predictions), expected, scale=100)


def test_official_run_agrees_on_awkward_text():
    predictions = [
        "A 1 1/2 inch (red) nail.",
        "Two dogs\u2028run.\rThey're wet.",
        "",
        "Call 555 123 4567 ||| now",
    ]
    references = [["A 1 1/2 inch nail."], ["Two wet\x0bdogs run.", "Dogs."], ["A cat."], ["Call 555 now"]]
    official = Evaluator(references, WITHOUT_JAVA, official=True).evaluate(predictions)
    expected = {key: (corpus, official.per_image[key]) for key, corpus in official.corpus.items()}
    assert len(expected) == 6
    assert_scores(Evaluator(references, WITHOUT_JAVA).evaluate(predictions), expected)


def test_official_tokenizer_keeps_captions_apart_and_writes_nothing_in_its_package():
    folder = Path(ptbtokenizer.__file__).parent
    changed = folder.stat().st_mtime_ns
    assert official_lines(["One\rcat", "Two\u2028dogs\x85run", "", "End"]) == [
        "one cat",
        "two dogs run",
        "",
        "end",
    ]
    assert folder.stat().st_mtime_ns == changed


@pytest.mark.parametrize("empty", ["", " ", "..."])
def test_an_empty_prediction_scores_zero(empty):
    evaluator = Evaluator([["A dog runs."], ["?"]], (*WITHOUT_JAVA, "sentence_level"))
    assert set(evaluator.evaluate([empty, empty]).corpus.values()) == {0}


@given(*[st.lists(st.sampled_from("abc"), max_size=150)] * 2)
def test_longest_common_subsequence_equals_the_table_method(first, second):
    assert longest_common_subsequence(first, second) == my_lcs(first, second)


def test_stored_frequencies_give_one_image_its_score_within_the_corpus(make_corpus):
    texts, reference_texts = make_corpus(3)
    predictions = [[*tokenize(text), "unseen"] for text in texts]
    references = [list(map(tokenize, own)) for own in reference_texts]
    frequencies = DocumentFrequencies.from_references(references)
    together = cider_d(predictions, references)
    alone = [
        cider_d([text], [own], frequencies)[0] for text, own in zip(predictions, references, strict=True)
    ]
    assert together.max() > 1
    assert alone == pytest.approx(together)


def test_the_length_penalty_can_be_left_out():
    predictions, references = [list("ab"), list("z")], [[list("abcdefgh")], [list("z")]]
    # Two of eight unigrams and one of seven bigrams, all of one weight; the gap is six words, one sigma.
    unpenalised = 10 * (2 / math.sqrt(2 * 8) + 1 / math.sqrt(7)) / 4
    assert cider_d(predictions, references, length_penalty=False)[0] == pytest.approx(unpenalised)
    assert cider_d(predictions, references)[0] == pytest.approx(unpenalised * math.exp(-0.5))
    scores = Evaluator([["a b c d e f g h"], ["z"]], ["cider"]).evaluate(["a b", "z"]).per_image
    assert scores["cider_no_length_penalty"][0] == pytest.approx(100 * unpenalised)
