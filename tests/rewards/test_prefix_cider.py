"""The faults of CIDEr-D as the φ of a sentence's reward, each beside what `PrefixCider` does."""

from types import SimpleNamespace

import numpy as np
import pytest

from paracap.data.records import Paragraph
from paracap.rewards import CiderD, IncrementalReward, PrefixCider, ReplacementReward


def sentences(*lengths, name="w"):
    """No word is used twice."""
    return [[f"{name}{place}_{word}" for word in range(length)] for place, length in enumerate(lengths)]


def prepared(phi, paragraphs=None):
    """By default, half the training paragraphs have 30 words and half have 60, in sentences of ten."""
    paragraphs = paragraphs or [sentences(*[10] * count, name=f"{n}") for n, count in enumerate([3, 6] * 10)]
    ids = list(range(len(paragraphs)))
    phi.prepare(
        SimpleNamespace(
            splits={"train": ids},
            split=lambda name: ids,
            paragraphs=lambda image: [Paragraph("", paragraphs[image], [])],
        )
    )
    return phi


def test_it_is_the_default_of_the_papers_two_rewards():
    assert {type(reward().phi) for reward in (IncrementalReward, ReplacementReward)} == {PrefixCider}


def test_a_first_sentence_gains_nothing_by_running_on_to_the_references_length():
    reference = sentences(10, 10, 10, 10)
    ordinary, run_on = [reference[0]], [reference[0] + sentences(20, name="filler")[0]]
    cider_d, prefix = (
        prepared(phi)([ordinary, run_on], [[reference]] * 2) for phi in (CiderD(), PrefixCider())
    )
    assert cider_d[1] > 1000 * cider_d[0]
    assert prefix[1] < prefix[0]


def test_a_reference_that_has_ended_does_not_pay_for_stunted_sentences():
    reference = sentences(10, 10, 10)
    ordinary, stunted = ([*reference, *sentences(length, name="more")] for length in (10, 2))
    stunted[0] = ordinary[0] = sentences(10, name="wrong")[0]
    cider_d, prefix = (
        prepared(phi)([ordinary, stunted], [[reference]] * 2) for phi in (CiderD(), PrefixCider())
    )
    assert cider_d[1] > 2 * cider_d[0]
    assert prefix[1] < prefix[0]


def test_a_stock_sentence_cannot_be_repeated_for_free():
    """Its n-grams have no IDF, so CIDEr-D prefers it to any new sentence that misses the reference."""
    stock, own, new = (sentences(10, name=name)[0] for name in ("stock", "own", "new"))
    training = [[stock, *sentences(10, name=f"{n}")] for n in range(20)]
    texts, references = [[own, stock, stock], [own, stock, new]], [[[own, *sentences(10, 10)]]] * 2
    cider_d, prefix = (prepared(phi, training)(texts, references) for phi in (CiderD(), PrefixCider()))
    assert cider_d[0] > 1.2 * cider_d[1]
    assert prefix[0] < prefix[1]


def test_an_image_that_is_known_by_heart_weighs_like_any_other():
    reference, new = sentences(*[10] * 4), sentences(10, name="new")
    guessed = [[*sentence[:4], *(f"not_{word}" for word in sentence[4:])] for sentence in reference]

    def costs_of_a_repeat(phi):
        texts = [[*start[:3], *last] for start in (reference, guessed) for last in (new, start[:1])]
        values = prepared(phi)(texts, [[reference]] * 4)
        return values[::2] - values[1::2]

    by_heart, other = costs_of_a_repeat(CiderD())
    assert by_heart > 3 * other > 0
    by_heart, other = costs_of_a_repeat(PrefixCider())
    assert by_heart == pytest.approx(other, rel=0.1)


def test_stopping_is_valued_by_the_lengths_of_all_training_paragraphs():
    phi, text = prepared(PrefixCider()), sentences(*[10] * 6)
    references = [[text[:3]], [text]]
    unpenalised = prepared(CiderD(length_penalty=False))([text] * 2, references)
    assert phi.of_finished([text] * 2, references) == pytest.approx(unpenalised / 2)
    assert ReplacementReward(phi=phi).score([text] * 2, references) == pytest.approx(unpenalised / 2)


def test_an_empty_paragraph_has_0_so_that_increments_sum_to_the_whole():
    assert np.array_equal(prepared(PrefixCider())([[]], [[sentences(10)]]), [0])
