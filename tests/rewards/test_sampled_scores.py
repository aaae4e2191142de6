import pytest
import torch
from torch.testing import assert_close

from paracap.models import Bypass
from paracap.rewards import IncrementalReward, ParagraphReward, ReplacementReward
from paracap.rewards.sampled_scores import saves_time
from tests import tiny
from tests.rewards.test_policy_gradient import Closeness, flat_gradient, phase

SAMPLES = 11  # of three images, which is just enough rows


def wide_model(sentences=3, **options):
    return tiny.model(data=tiny.spec(sentences=sentences, sentence_words=3), hidden_size=512, **options)


def step(model, objective, autocast=False):
    """The loss, its gradient, and the number of teacher-forced passes."""
    passes, forward = [], model.forward
    model.forward = lambda *arguments: passes.append(1) or forward(*arguments)
    torch.manual_seed(0)
    with torch.autocast("cpu", enabled=autocast):
        loss = objective.loss(model, tiny.batch())[0]
    del model.forward
    return loss, flat_gradient(model, loss), len(passes)


@pytest.mark.parametrize(
    ("reward", "settings", "options"),
    [
        (ReplacementReward, {}, {}),
        (IncrementalReward, {"temperature": 0.5}, {}),
        (ParagraphReward, {"stop": "cross_entropy"}, {"syntax_stream": False}),
    ],
)
def test_one_pass_gives_the_gradient_of_two(reward, settings, options):
    model = wide_model(**options)
    objective = phase(reward(phi=Closeness()), samples=SAMPLES, **settings)
    loss, gradient, passes = step(model, objective)
    model.use_tuned_paths = False
    plain_loss, plain_gradient, plain_passes = step(model, objective)
    assert passes == plain_passes - 1
    assert_close(loss, plain_loss)
    assert (gradient - plain_gradient).norm() < 1e-5 * plain_gradient.norm()


def test_under_autocast_it_is_close_to_a_second_pass_over_the_same_samples(monkeypatch):
    model, objective = wide_model(2), phase(ReplacementReward(phi=Closeness()), samples=SAMPLES)
    once = step(model, objective, autocast=True)[1]
    monkeypatch.setattr("paracap.rewards.policy_gradient.saves_time", lambda *arguments: False)
    twice = step(model, objective, autocast=True)[1]
    assert (once - twice).norm() < 0.05 * twice.norm()


def test_a_batch_with_no_advantage_has_a_gradient_of_zero():
    reward = ParagraphReward(phi=Closeness(), weight=0)
    _, gradient, passes = step(wide_model(), phase(reward, samples=SAMPLES))
    assert passes == 0
    assert not gradient.any()


def test_a_subclass_keeps_its_second_pass():
    class Own(Bypass):
        pass

    assert saves_time(Bypass(tiny.spec()), 50)
    assert not saves_time(Own(tiny.spec()), 50)
