import math

import pytest
import torch
from torch.testing import assert_close

from paracap.data.batch import Batch
from paracap.decoding.policy import trace
from paracap.models.layers.time_norm import TimeNorm
from paracap.text.tagging import TAGS
from tests import tiny


def normalise_in_turn(norm, values):
    moments, outputs = norm.start(values[0]), []
    for value in values:
        output, moments = norm(value, moments)
        outputs.append(output)
    return outputs


def learnt_norm(form):
    torch.manual_seed(0)
    norm = TimeNorm(5, form)
    torch.nn.init.normal_(norm.gamma)
    torch.nn.init.normal_(norm.beta)
    return norm, torch.randn(6, 3, 5) * 2 + 1


def test_time_norm_as_printed_uses_the_mean_and_variance_so_far():
    norm, values = learnt_norm("printed")
    for j, output in enumerate(normalise_in_turn(norm, values)):
        variance, mean = torch.var_mean(values[: j + 1], 0, correction=0)
        assert_close(
            output,
            norm.gamma * (values[j] - mean) / (variance + 1e-5).sqrt() + norm.beta,
            atol=1e-4,
            rtol=1e-4,
        )


def test_the_prior_counts_as_one_observation_of_mean_0_and_variance_1():
    norm, values = learnt_norm("prior")
    outputs = normalise_in_turn(norm, values)
    for j, output in enumerate(outputs):
        mean = values[: j + 1].sum(0) / (j + 2)
        variance = (1 + values[: j + 1].square().sum(0)) / (j + 2) - mean**2
        assert_close(
            output,
            norm.gamma * (values[j] - mean) / (variance + 1e-5).sqrt() + norm.beta,
            atol=1e-4,
            rtol=1e-4,
        )
    first = norm.gamma * values[0] / (2 + values[0] ** 2).sqrt() + norm.beta
    assert_close(outputs[0], first, atol=1e-4, rtol=1e-4)


def test_the_losses_are_summed_over_a_paragraph_and_weighed_5_5_1():
    model, batch = tiny.model(), tiny.batch()
    for head in (model.word_head, model.tag_head, model.stop_head):
        torch.nn.init.zeros_(head.weight)
        torch.nn.init.zeros_(head.bias)
    tokens, sentences = 13 + 6 + 18, 3 + 1 + 4
    expected = 5 * tokens * math.log(12) + 5 * tokens * math.log(1 + len(TAGS)) + sentences * math.log(2)
    assert model.objective.loss(model, batch)[0].item() == pytest.approx(expected)


def test_only_the_last_sentence_is_labelled_stop():
    model = tiny.model()
    torch.nn.init.zeros_(model.stop_head.weight)
    torch.nn.init.constant_(model.stop_head.bias, 30)
    losses = model.score(tiny.regions(), tiny.paragraphs()).stop_losses(tiny.paragraphs())
    assert losses.round().tolist() == [30, 30, 0, 0, 30, 30, 30, 0]


def test_a_sentences_tags_reach_the_next_sentence_but_not_its_topic():
    model, given = tiny.model(), tiny.paragraphs()
    retagged = given._replace(tags=torch.where(given.sentence_index == 0, 17, given.tags))
    before, after = (model.score(tiny.regions(), one) for one in (given, retagged))
    sentence = given.sentence_index[given.mask]
    assert_close(before.logits[sentence == 0], after.logits[sentence == 0])
    assert not torch.allclose(before.logits[sentence == 1], after.logits[sentence == 1])
    assert_close(before.stop_logits[1], after.stop_logits[1])  # read from the second topic


def test_decoding_feeds_the_predicted_tags_and_not_the_given_ones():
    model, given = tiny.model(), tiny.paragraphs()
    retagged = given._replace(tags=torch.zeros_like(given.tags))
    assert_close(*(trace(model, tiny.regions(), one).log_probs for one in (given, retagged)))


def test_the_baseline_has_no_tag_loss():
    model = tiny.model("baseline")
    assert set(model.objective.loss(model, tiny.batch())[1]) == {"loss_words", "loss_stop", "loss_per_word"}


def test_label_smoothing_changes_the_training_loss():
    batch = Batch(["1", "2", "3"], tiny.regions(), tiny.paragraphs(), 1.0)
    plain, smooth = (tiny.model(label_smoothing=share) for share in (0.0, 0.5))
    uniform = -plain.score(batch.regions, batch.paragraphs).logits.log_softmax(1).mean().item()
    losses = [model.objective.loss(model, batch)[1]["loss_per_word"].item() for model in (plain, smooth)]
    assert losses[1] == pytest.approx((losses[0] + uniform) / 2)
