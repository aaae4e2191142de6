import pytest
import torch
from torch.testing import assert_close

from paracap.models.objective import weighted_sum
from tests import tiny


def loss_and_gradients(model, scorer):
    paragraphs = tiny.paragraphs()
    loss = weighted_sum(scorer(tiny.regions(), paragraphs).summed_losses(paragraphs), model.loss_weights)
    return loss.detach(), tiny.gradients(model, loss)


@pytest.mark.parametrize("name", tiny.ARCHITECTURES)
def test_the_tuned_pass_has_the_loss_and_gradients_of_the_plain_one(name):
    model = tiny.model(name, dropout=0.0).train()
    assert_close(
        loss_and_gradients(model, model.score), loss_and_gradients(model, model.forward), atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize("name", tiny.FAMILIES)
def test_under_autocast_the_gradient_keeps_its_direction(name):
    model = tiny.model(name, dropout=0.0).train()

    def in_bfloat16(regions, paragraphs):
        with torch.autocast("cpu", torch.bfloat16):
            return model.score(regions, paragraphs)

    (loss, exact), (rough_loss, rough) = (
        loss_and_gradients(model, one) for one in (model.forward, in_bfloat16)
    )
    exact, rough = (torch.cat([grad.flatten() for grad in one.values()]) for one in (exact, rough))
    assert_close(rough_loss, loss, rtol=0.02, atol=0)
    assert (rough - exact).norm() < 0.1 * exact.norm()


def test_a_second_backward_pass_gives_the_same_gradient_again():
    model = tiny.model("updown")
    loss = model.score(tiny.regions(), tiny.paragraphs()).logits.square().sum()
    first, second = (
        torch.autograd.grad(loss, model.language_gates.weight, retain_graph=True) for _ in range(2)
    )
    assert_close(first, second)
