import itertools
import math
from collections import Counter

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from paracap import ParacapError
from paracap.data.batch import Paragraphs
from paracap.decoding import Decoding
from paracap.decoding.constraints import penalise_ngrams
from paracap.decoding.mbr import agreement
from paracap.decoding.states import choose_rows, repeat_rows, slice_rows, update_rows
from paracap.decoding.stepwise import Sampler
from paracap.metrics.cider import DocumentFrequencies, cider_d
from paracap.metrics.repetition import repeated_trigrams
from paracap.text.vocabulary import END, UNKNOWN
from paracap.text.words import flatten_words
from tests import tiny

METHODS = ["greedy", "sample", "beam", "mbr"]
REGIONS = tiny.regions((3, 5, 1, 2, 4, 2))


def lively(name="updown", data=None, seed=0):
    """Large random weights, so that choices differ from word to word and image to image."""
    model = tiny.model(name, data, seed)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.normal_(0, 0.7)
    return model


def stuck(bias):
    """A model that always gives the same logits."""
    model = tiny.model("updown")
    with torch.no_grad():
        model.word_head.weight.zero_()
        model.word_head.bias.copy_(torch.tensor([bias.get(word, -4.0 - word / 10) for word in range(12)]))
    return model


def decode(model, **options):
    return model.generate(REGIONS, Decoding(**{"candidates": 4} | options)).sentences()


@pytest.mark.parametrize("penalty", [0, 2])
@pytest.mark.parametrize("name", [*tiny.FAMILIES, *tiny.TOYS])
def test_a_beam_of_one_equals_greedy(name, penalty):
    model = lively(name)
    assert decode(model, method="beam", beam_size=1, trigram_penalty=penalty) == decode(
        model, trigram_penalty=penalty
    )


@pytest.mark.parametrize("length_penalty", [0.0, 1.0, 2.0])
@pytest.mark.parametrize("name", ["baseline_timenorm", "cae_lstm", "updown", "transformer"])
def test_a_wide_beam_finds_the_best_paragraph(name, length_penalty):
    model = lively(name, tiny.spec(["a", "b"], sentences=2, sentence_words=2))
    sentences = [list(words) for length in (1, 2) for words in itertools.product((2, 3), repeat=length)]
    everything = [list(text) for count in (1, 2) for text in itertools.product(sentences, repeat=count)]
    paragraphs = Paragraphs.stack(everything)
    for seed in range(3):
        image = tiny.regions((3,), seed)
        scores = model.score(repeat_rows(image, len(everything)), paragraphs)
        words = scores.word_losses(paragraphs).split(paragraphs.lengths.tolist())
        stops = scores.stop_losses(paragraphs).split(list(map(len, everything)))
        # After the second sentence the cap decides, so only the first stop is a choice.
        values = [
            -(word.sum() + stop[0]) / len(word) ** length_penalty
            for word, stop in zip(words, stops, strict=True)
        ]
        found = model.generate(image, Decoding("beam", beam_size=100, length_penalty=length_penalty))
        assert found.sentences() == [everything[int(torch.stack(values).argmax())]]


@pytest.mark.parametrize("name", tiny.FAMILIES)
def test_cached_greedy_decoding_equals_scoring_each_prefix_anew(name):
    model = lively(name)
    written = model.generate(REGIONS, Decoding(min_sentences=4))
    assert written.lengths.max() > 16  # past the Transformer's first cache, and past a dropping of rows
    logits = model.forward(REGIONS, written).logits.detach()
    logits[:, UNKNOWN] = -math.inf
    place = torch.cat([torch.arange(length) for length in written.sentence_lengths])
    logits[place == 0, END] = -math.inf
    assert logits.argmax(1).masked_fill(place == 7, END).tolist() == written.words[written.mask].tolist()


@pytest.mark.parametrize("method", METHODS)
def test_an_infinite_penalty_leaves_no_trigram_twice_even_across_sentence_ends(method):
    model = stuck({2: 3.0, 3: 2.0, END: 1.0})

    def repeats(alpha):
        paragraphs = decode(model, method=method, trigram_penalty=alpha, min_sentences=4)
        return sum(repeated_trigrams(list(itertools.chain(*paragraph))) for paragraph in paragraphs)

    assert repeats(0) > 0
    assert repeats(math.inf) == 0


def test_the_penalty_is_alpha_ln_2_for_each_earlier_use():
    hypotheses = tiny.model().generator.constraints().blank(1)
    for word in [2, 3, 4, 2, 3, END, 4, 2, 3, 5, END, 2, 3]:
        hypotheses = hypotheses.extended(torch.tensor([word]), torch.tensor([False]))
    scores = torch.zeros(1, 6)
    penalise_ngrams(scores, hypotheses, 3, alpha=1.5)
    assert_close(scores[0], -1.5 * math.log(2) * torch.tensor([0.0, 0, 0, 0, 2, 1]))


@pytest.mark.parametrize("method", METHODS)
class TestEveryMethod:
    def test_keeps_to_the_limits(self, method):
        model = lively()
        for low, high in [(1, 1), (3, 3), (2, 6)]:
            paragraphs = decode(model, method=method, min_sentences=low, max_sentences=high, max_words=3)
            assert all(low <= len(paragraph) <= high for paragraph in paragraphs)
            assert all(1 <= len(sentence) <= 3 for paragraph in paragraphs for sentence in paragraph)

    @pytest.mark.parametrize(
        "limit",
        [
            {"min_paragraph_words": 10, "stop_threshold": 1e-9},
            {"max_paragraph_words": 10, "stop_threshold": 1 - 1e-9},
        ],
    )
    def test_ends_with_the_sentence_that_reaches_a_word_limit(self, method, limit):
        for paragraph in decode(tiny.model("updown"), method=method, max_sentences=12, max_words=3, **limit):
            assert sum(map(len, paragraph[:-1])) < 10 <= sum(map(len, paragraph))

    def test_writes_no_unknown_word_and_no_empty_sentence(self, method):
        paragraphs = decode(stuck({UNKNOWN: 9.0, END: 8.0}), method=method)
        assert all(sentence and UNKNOWN not in sentence for paragraph in paragraphs for sentence in paragraph)

    @pytest.mark.parametrize("bias", [{2: 9.0}, {END: 25.0, 2: 9.0}], ids=["at the cap", "before it"])
    def test_can_write_no_sentence_twice(self, method, bias):
        def distinct(**options):
            paragraphs = decode(stuck(bias), method=method, min_sentences=4, max_words=3, **options)
            return {len(set(map(tuple, paragraph))) for paragraph in paragraphs}

        assert distinct() == {1}
        assert distinct(distinct_sentences=True) == {4}

    def test_writes_more_with_a_higher_stop_threshold(self, method):
        few, many = (
            decode(tiny.model("updown"), method=method, stop_threshold=one) for one in (1e-6, 1 - 1e-6)
        )
        assert (set(map(len, few)), set(map(len, many))) == ({1}, {4})

    @pytest.mark.parametrize("name", [*tiny.FAMILIES, *tiny.TOYS])
    def test_gives_an_image_the_same_paragraph_in_any_batch(self, method, name):
        model, settings = lively(name), Decoding(method, trigram_penalty=2, candidates=3)
        together = model.generate(tiny.regions((3, 5, 1)), settings).sentences()
        assert model.generate(tiny.regions((3,)), settings).sentences() == together[:1]


@pytest.mark.parametrize("method", ["greedy", "beam"])
@pytest.mark.parametrize("name", ["bypass", "updown", "cae_lstm"])
def test_finished_rows_are_dropped_without_changing_the_others(name, method, monkeypatch):
    model, rows = lively(name, tiny.spec(sentences=8), seed=1), []
    settings = Decoding(method, length_penalty=0)
    with torch.no_grad():
        model.stop_head.bias.fill_(-1.5)
    alone = [model.generate(slice_rows(REGIONS, row, row + 1), settings).sentences()[0] for row in range(6)]
    step = model.step
    monkeypatch.setattr("paracap.decoding.stepwise.STEPS_BETWEEN_CHECKS", 1)
    monkeypatch.setattr("paracap.decoding.beam.STEPS_BETWEEN_CHECKS", 1)
    monkeypatch.setattr(model, "step", lambda *now: rows.append(len(now[2])) or step(*now))
    assert model.generate(REGIONS, settings).sentences() == alone
    assert rows[-1] < rows[0]


def test_a_latent_model_draws_its_noise_by_the_seed():
    model = lively("latent")
    first, again, other = (
        decode(model, method="sample", top_k=1, max_sentences=1, seed=n) for n in (1, 1, 2)
    )
    assert first == again != other


def test_sampling_is_seeded():
    model = tiny.model()
    assert decode(model, method="sample", seed=1) == decode(model, method="sample", seed=1)
    assert decode(model, method="sample", seed=1) != decode(model, method="sample", seed=2)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0.1, 0.5, 0.0, 0.15, 0.25]),
        ({"temperature": 0.5}, np.array([0.01, 0.25, 0, 0.0225, 0.0625]) / 0.345),
        ({"top_k": 2}, [0, 2 / 3, 0, 0, 1 / 3]),
        ({"top_p": 0.8}, np.array([0, 0.5, 0, 0.15, 0.25]) / 0.9),
    ],
)
def test_the_sampler_draws_from_the_stated_distribution(options, expected):
    count = 2000
    noise = (torch.arange(count) / count)[:, None, None].expand(-1, 1, 2)
    scores = torch.tensor([0.1, 0.5, 0.0, 0.15, 0.25]).log().expand(count, -1)
    words, stops = Sampler(Decoding("sample", **options), noise)(
        scores, torch.tensor(0.3).logit(), torch.arange(count), 0
    )
    drawn = Counter(words.tolist())
    assert [drawn[word] / count for word in range(5)] == pytest.approx(list(expected), abs=1e-3)
    assert drawn[2] == 0
    assert stops.float().mean() == pytest.approx(0.3, abs=1e-3)


def test_agreement_is_cider_d_against_the_other_candidates():
    rng = np.random.default_rng(0)
    texts = [[f"w{word}" for word in rng.integers(0, 5, rng.integers(1, 20))] for _ in range(30)]
    frequencies, candidates = DocumentFrequencies.from_references([[text] for text in texts[8:]]), texts[:8]
    others = [candidates[:place] + candidates[place + 1 :] for place in range(8)]
    assert agreement(candidates, frequencies) == pytest.approx(cider_d(candidates, others, frequencies))


def test_mbr_chooses_the_sample_that_agrees_best(monkeypatch):
    model, judged = tiny.model("updown"), []
    monkeypatch.setattr(
        "paracap.decoding.generator.agreement",
        lambda texts, _: judged.append(texts) or agreement(texts, None),
    )
    chosen = [flatten_words(model.tokenizer.words(one)) for one in decode(model, method="mbr", candidates=5)]
    assert [len(samples) for samples in judged] == [5] * 6
    assert chosen == [samples[agreement(samples, None).argmax()] for samples in judged]
    assert chosen != [samples[0] for samples in judged]
    assert decode(model, method="mbr", candidates=1) == decode(model, method="sample")


def test_updating_some_rows_equals_updating_all_and_choosing():
    model = tiny.model()
    memory, state = model.start(tiny.regions())
    chosen = torch.tensor([True, False, True])
    on_an_accelerator = choose_rows(chosen, model.open_sentence(memory, state), state)
    assert_close(update_rows(chosen, model.open_sentence, memory, state), on_an_accelerator)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"beam_size": 5}, "no effect with the method greedy"),
        ({"method": "beam", "top_k": 5}, "sample or mbr"),
        ({"beams": 5}, "not a decoding option"),
        ({"method": "nucleus"}, "method must be one of"),
        ({"method": "sample", "temperature": 0}, "temperature must be above 0"),
        ({"trigram_penalty": math.nan}, "trigram_penalty must be at least 0"),
        ({"min_sentences": 3, "max_sentences": 2}, "above max_sentences"),
    ],
)
def test_bad_or_idle_options_are_refused(options, message):
    with pytest.raises(ParacapError, match=message):
        Decoding().changed(**options)
