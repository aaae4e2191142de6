"""Each reward on cases small enough to work out on paper."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

import paracap
from paracap import ParacapError
from paracap.metrics.cider import DocumentFrequencies, cider_d
from paracap.rewards import (
    CiderD,
    CoverageReward,
    IncrementalReward,
    Meteor,
    ParagraphReward,
    Phi,
    PrefixCider,
    RepetitionPenalty,
    ReplacementReward,
    RougeL,
)
from paracap.text.tokenizer import tokenize
from paracap.text.words import flatten_words, write_sentence


class SharedWords(Phi):
    """The number of distinct words that the paragraph shares with its first reference."""

    def __call__(self, paragraphs, references):
        pairs = zip(paragraphs, references, strict=True)
        return np.array(
            [len(set(flatten_words(one)) & set(flatten_words(own[0]))) for one, own in pairs], float
        )


def text(paragraph):
    return [sentence.split() for sentence in paragraph.split(".")]


def rollout(samples, reference, **greedy):
    references = [[text(reference)]] * len(samples)
    return SimpleNamespace(
        images=[SimpleNamespace(references=own) for own in references],
        samples=list(map(text, samples)),
        references=references,
        per_image=len(samples),
        **greedy,
    )


def advantages(reward, case):
    credit = reward.credit(case)
    return (credit.reward - credit.baseline).tolist()


def prepared(thing, store):
    thing.prepare(store)
    return thing


def test_incremental_credits_what_a_sentence_adds_beyond_the_greedy_one():
    case = rollout(["a b. b x. e"], "a b c. d e", greedy_continuations=[text("a. c d. a")])
    credit = IncrementalReward(phi=SharedWords()).credit(case)
    assert (credit.reward.tolist(), credit.baseline.tolist()) == ([2, 0, 1], [1, 2, 0])


def test_replacement_compares_with_as_many_reference_sentences_and_then_with_all():
    # The first sentence's c counts only once the second reference sentence is in.
    case = rollout(["a c. d x. b e"], "a b. c d e", greedy_openings=[["a", "b"]])
    credit = ReplacementReward(phi=SharedWords()).credit(case)
    assert (credit.reward.tolist(), credit.baseline.tolist()) == ([1, 3, 5], [2, 2, 3])


@pytest.mark.parametrize("repeated", [0, 1], ids=["an earlier sentence", "the last sentence"])
@pytest.mark.parametrize(("phi", "gain"), [(CiderD, 1), (PrefixCider, 0.1)])
def test_a_repeated_sentence_earns_nothing_under_replacement(scene_store, repeated, phi, gain):
    sentences = ["there are three shapes in the picture", "a small red circle is on the left"]
    new = "a large blue cross sits at the top"
    case = rollout(
        [".".join([*sentences, sentences[repeated]]), ".".join([*sentences, new])],
        ".".join([*sentences, new]),
        greedy_openings=[["a"], ["a"]],
    )
    reward = prepared(ReplacementReward(phi=phi()), scene_store)
    for seed in range(8):
        torch.manual_seed(seed)
        earned = advantages(reward, case)
        assert earned[2] == 0
        assert earned[5] > gain


def test_the_replacement_is_drawn_from_all_earlier_sentences():
    class LastLength(Phi):
        def __call__(self, paragraphs, references):
            return np.array([len(paragraph[-1]) for paragraph in paragraphs], float)

    torch.manual_seed(0)
    case, reward = (
        rollout(["a. b b. c c c. d d d d"], "a", greedy_openings=[["a"]]),
        ReplacementReward(phi=LastLength()),
    )
    assert {reward.credit(case).baseline[3] for _ in range(40)} == {1, 2, 3}


def test_the_paragraph_reward_has_a_greedy_or_a_leave_one_out_baseline():
    case = rollout(["a. b", "x", "a b c d"], "a b c d", greedy=[text("a")] * 3)
    assert advantages(ParagraphReward(phi=SharedWords()), case) == [1, 1, -1, 3]
    assert advantages(ParagraphReward(phi=SharedWords(), baseline="leave_one_out"), case) == [0, 0, -3, 3]


def test_going_on_earns_what_the_rest_of_the_paragraph_adds():
    case = rollout(["a. b c. x", "a"], "a b c d")
    assert ParagraphReward(phi=SharedWords()).stop_advantages(case).tolist() == [2, 0, 0, 0]


def test_coverage_is_beta_times_the_share_of_the_references_objects_plus_phi(scene_store):
    reward = prepared(CoverageReward(objects=["Circle", "square", "cross"], phi=SharedWords()), scene_store)
    paragraphs = [text("red circle. circle cross"), text("red circle")]
    references = [[text("red circle. blue square")], [text("red blue")]]
    assert reward.score(paragraphs, references).tolist() == [8 * 1 / 2 + 2, 0 + 1]


def test_coverage_counts_the_most_frequent_training_nouns(scene_store):
    assert {"circle", "triangle"} <= prepared(CoverageReward(), scene_store).object_words
    assert not {"the", "is", "large"} & prepared(CoverageReward(), scene_store).object_words
    assert len(prepared(CoverageReward(objects=2), scene_store).object_words) == 2
    with pytest.raises(ParacapError, match="None of the coverage reward's objects"):
        CoverageReward(objects=["giraffe"]).prepare(scene_store)


def test_the_repetition_penalty_counts_sentences_and_trigrams():
    paragraphs = [text("red dog runs. blue cat sits"), text("red dog runs. red dog runs")]
    assert RepetitionPenalty().score(paragraphs, []).tolist() == pytest.approx([0, -(1 / 2 + 1 / 6)])


def test_phi_equals_the_scorer_given_the_same_frequencies(scene_store):
    train = scene_store.splits["train"]
    references = {image: [one.text for one in scene_store.paragraphs(image)] for image in train}
    paragraphs = [
        scene_store.paragraphs(image)[0].sentences[: 1 + place % 5] for place, image in enumerate(train[::-1])
    ]
    values = prepared(CiderD(sentence_ends=False), scene_store)(
        paragraphs, [[one.sentences for one in scene_store.paragraphs(image)] for image in train]
    )
    texts = [" ".join(map(write_sentence, paragraph)) for paragraph in paragraphs]
    tokenised = [list(map(tokenize, own)) for own in references.values()]
    assert values == pytest.approx(
        cider_d(list(map(tokenize, texts)), tokenised, DocumentFrequencies.from_references(tokenised))
    )
    scored = paracap.score(dict(zip(train, texts, strict=True)), references, metrics="cider")
    assert 100 * values.mean() == pytest.approx(scored["cider"])
    assert values.mean() > 0.1


def test_phi_sees_where_a_sentence_ends(scene_store):
    reference = [[text("a red circle is on the left. a blue cross is at the top")]] * 2
    paragraphs = [reference[0][0], text("a red circle is on the left a. blue cross is at the top")]
    whole, broken = prepared(CiderD(), scene_store)(paragraphs, reference)
    assert broken < 0.9 * whole
    assert np.ptp(prepared(CiderD(sentence_ends=False), scene_store)(paragraphs, reference)) == 0


def test_without_the_length_penalty_an_early_sentence_still_counts(scene_store):
    reference = next(
        one.sentences
        for image in scene_store.splits["train"]
        for one in scene_store.paragraphs(image)
        if len(one.sentences) == 5
    )
    penalised, free = (
        prepared(CiderD(on), scene_store)([reference[:1]], [[reference]])[0] for on in (True, False)
    )
    assert penalised < 1e-5 < 0.1 < free


def test_rouge_l_can_stand_for_phi():
    assert RougeL()([text("a b"), text("x y")], [[text("a b")]] * 2).tolist() == pytest.approx([1, 1 / 3])


def test_meteor_can_stand_for_phi():
    values = Meteor()(
        [text("a dog"), text("the. dogs"), []], [[text("a dog")], [text("the dog")], [text("dog")]]
    )
    assert values.tolist() == pytest.approx([1, 0.25 + 0.6 * 0.75, 0])
