import json
from collections import Counter
from itertools import chain

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import paracap
from paracap.data.tokenizer import WordTokenizer
from paracap.decoding import Decoding
from paracap.decoding.consensus import Agreement, consensus
from paracap.text.vocabulary import Vocabulary
from tests import tiny
from tests.running import checkpoint, fit, in_process

WORDS = "the a is man there dog sky blue runs green purple giraffe sings table".split()  # noqa: SIM905
TOKENIZER = WordTokenizer(Vocabulary(WORDS))
SAMPLES = st.lists(
    st.lists(st.lists(st.integers(2, 7), min_size=1, max_size=6), min_size=1, max_size=5),
    min_size=1,
    max_size=6,
)


def written(*paragraphs):
    samples = [[TOKENIZER.vocabulary.encode(one.split()) for one in text.split(". ")] for text in paragraphs]
    return " ".join(TOKENIZER.decode(consensus(samples, TOKENIZER)))


def test_what_most_samples_say_is_joined_in_their_order_though_none_says_it_all():
    text = written(
        "a dog runs. the sky is blue. a purple giraffe sings",
        "a dog runs. the man is green. there is a table",
        "the man sings. the sky is blue. there is a table",
    )
    assert text == "A dog runs. The sky is blue. There is a table."


def test_a_fragment_does_not_make_up_the_length():
    text = written(
        "a dog runs. the sky is blue. the",
        "a dog runs. the sky is blue. a",
        "a dog runs. the sky is green. the",
        "a dog runs. the sky is blue. the purple giraffe sings",
    )
    assert min(len(sentence.split()) for sentence in text.split(". ")) >= 3


def weighted_ngrams(sentences, order):
    counts = Counter(tuple(one[at : at + order]) for one in sentences for at in range(len(one) - order + 1))
    return {ngram: count * np.log1p(sum(ngram) / 12) for ngram, count in counts.items()}


@given(SAMPLES)
def test_the_agreement_is_clipped_cosines_without_each_ngrams_best_sample(samples):
    def plain(paragraph):
        total = 0.0
        for order in range(1, 5):
            own, others = weighted_ngrams(paragraph, order), [weighted_ngrams(one, order) for one in samples]
            for ngram, value in own.items():
                matches = [
                    min(value, one[ngram]) * one[ngram] / np.linalg.norm([*one.values()])
                    for one in others
                    if ngram in one
                ]
                total += (sum(matches) - max(matches)) / np.linalg.norm([*own.values()])
        return total

    pool = list(dict.fromkeys(map(tuple, chain(*samples))))
    numbered = [[pool.index(tuple(sentence)) for sentence in sample] for sample in samples]
    expected = [plain([*samples[0], sentence]) for sentence in pool]
    assert Agreement(pool, numbered).with_each(numbered[0]) == pytest.approx(expected, abs=1e-6)


@given(SAMPLES)
def test_it_has_only_the_samples_sentences_and_a_length_within_theirs(samples):
    paragraph = consensus(samples, TOKENIZER)
    assert paragraph[0] in [sample[0] for sample in samples]
    assert all(sentence in list(chain(*samples)) for sentence in paragraph)
    for length in (len, lambda sentences: sum(map(len, sentences))):
        assert min(map(length, samples)) <= length(paragraph) <= max(map(length, samples))


@pytest.mark.parametrize("name", [*tiny.FAMILIES, *tiny.TOYS])
def test_an_image_gets_the_same_paragraph_in_any_batch(name):
    model, settings = tiny.model(name), Decoding("consensus", candidates=4, min_sentences=2)
    together = model.generate(tiny.regions((3, 5, 1)), settings).sentences()
    assert model.generate(tiny.regions((3,)), settings).sentences() == together[:1]
    assert min(map(len, together)) >= 2


def test_a_fit_validates_greedily_and_claims_no_scores_for_consensus(scene_store, tmp_path):
    run = fit(scene_store, tmp_path / "run", "best", "--reward=null", "--decoding.candidates=4")
    captioner = paracap.load(run / "best.ckpt")
    greedy, own = (captioner.caption_store(scene_store, "val", **one) for one in ({"method": "greedy"}, {}))
    shown = [json.loads(line)["paragraph"] for line in (run / "paragraphs.jsonl").read_text().splitlines()]
    assert shown == list(greedy.values()) != list(own.values())
    assert checkpoint(run / "best.ckpt")["paracap"]["validation"] is None
    scores = in_process(["validate", f"--ckpt_path={run / 'best.ckpt'}", "--trainer.accelerator=cpu"])
    assert scores["val/cider"] == pytest.approx(paracap.score(own, scene_store, "cider")["cider"], abs=1e-3)
