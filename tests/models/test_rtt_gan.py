import pytest
import torch

from paracap import ParacapError
from paracap.data.batch import with_phrases
from paracap.decoding import Decoding
from paracap.decoding.policy import trace
from paracap.decoding.states import repeat_rows
from paracap.models.contract import check_contract
from paracap.models.layers import run_means
from tests import tiny

PHRASES = [[[2, 4], [], [5]], [[3]] * 5, [[6, 7, 8]]]


def with_phrase_attention(**changes):
    spec = tiny.spec()
    spec.feature_source = {"phrases": True}
    return tiny.model("rtt_gan", spec, **changes)


def test_phrase_attention_keeps_the_contract():
    check_contract(with_phrase_attention(), with_phrases(tiny.regions(), PHRASES), tiny.paragraphs())


def test_a_phrase_changes_the_words_of_its_own_image():
    model, paragraphs = with_phrase_attention(), tiny.paragraphs()
    one, other = (
        trace(model, with_phrases(tiny.regions(), phrases), paragraphs).log_probs
        for phrases in (PHRASES, [*PHRASES[:2], [[9, 9, 9]]])
    )
    assert (one != other).any(1).tolist() == [False, False, True]


def test_regions_without_phrases_are_refused_only_where_they_are_read():
    with pytest.raises(ParacapError, match="prepare --phrases"):
        with_phrase_attention().generate(tiny.regions())
    assert len(with_phrase_attention(phrase_attention=False).generate(tiny.regions()).sentences()) == 3


def test_the_critics_learn_to_tell_real_text_from_generated():
    model, batch = tiny.model("rtt_gan"), tiny.batch()
    batch = batch._replace(
        regions=repeat_rows(batch.regions, 4), paragraphs=tiny.paragraphs([[[4, 8, 4]] * 2] * 12)
    )
    objective = model.objective
    optimizer = torch.optim.AdamW([objective.parameter_groups()[0] | {"lr": 1e-3}])
    for _ in range(15):
        optimizer.zero_grad()
        objective.loss(model, batch)[0].backward()
        optimizer.step()
    generated = objective.sample(model, repeat_rows(batch.regions, 4)).paragraphs()
    assert (
        objective.judge(model, generated) < objective.judge(model, batch.paragraphs)[0]
    ).float().mean() > 0.9


def test_the_critics_gradient_reaches_the_generator_in_proportion_to_its_weight():
    def gradient(weight):
        model = tiny.model("rtt_gan", critic_weight=weight)
        return tiny.gradients(model, model.objective.loss(model, tiny.batch())[0])["hidden_gates.weight"]

    none, once, twice = gradient(0), gradient(1e4), gradient(2e4)
    assert (once - none).norm() > 1e-2
    torch.testing.assert_close(twice - none, 2 * (once - none), atol=1e-4, rtol=1e-2)


def share_of(word):
    """A critic that wants one word."""
    return lambda model, text: run_means((text.words == word)[text.mask].float()[:, None], text.lengths)[:, 0]


def test_rollouts_teach_the_generator_what_a_critic_wants():
    model, regions = tiny.model("rtt_gan", tiny.spec(sentences=3, sentence_words=3)), tiny.regions((2,) * 16)
    objective, optimizer = model.objective, torch.optim.Adam(model.parameters(), 0.02)
    objective.judge = judge = share_of(5)
    before = judge(model, model.generate(regions, Decoding("sample"))).mean()
    for _ in range(20):
        sampled = objective.sample(model, regions)
        optimizer.zero_grad()
        objective.policy_loss(model, regions, sampled, judge(model, sampled.paragraphs())).backward()
        optimizer.step()
    assert judge(model, model.generate(regions, Decoding("sample"))).mean() > before + 0.3


def test_a_rollout_keeps_the_sentences_before_it_and_draws_the_rest_anew():
    model, regions, seen = tiny.model("rtt_gan", rollouts=3), tiny.regions((2,) * 6), []
    model.objective.judge = lambda _, text: seen.extend(text.sentences()) or text.lengths.float()
    sampled = model.objective.sample(model, regions)
    values, samples = model.objective.values(model, regions, sampled), sampled.paragraphs().sentences()
    prefixes = [sample[:count] for sample in samples for count in range(len(sample))]
    assert len(values) == len(prefixes) > len(samples)
    for rollout, prefix in zip(seen, prefixes * 3, strict=True):
        assert rollout[: len(prefix)] == prefix
        assert len(rollout) > len(prefix)
    assert seen[: len(prefixes)] != seen[-len(prefixes) :]
