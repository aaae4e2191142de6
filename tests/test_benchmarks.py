"""The benchmark's two yardsticks: its plain baseline, and its count of the arithmetic."""

import pytest
import torch
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.arithmetic import Arithmetic, products_in
from benchmarks.plain import plain_twin
from paracap.data.batch import Paragraphs
from paracap.decoding.policy import trace
from tests import tiny


@pytest.mark.parametrize("name", tiny.FAMILIES)
def test_the_word_by_word_baseline_has_the_tuned_word_loss_and_gradients(name):
    model, regions, paragraphs = tiny.model(name), tiny.regions(), tiny.paragraphs()
    if (tags := trace(model, regions, paragraphs).tags) is not None:
        paragraphs = paragraphs._replace(tags=tags)

    def result(network):
        loss = network.score(regions, paragraphs).word_losses(paragraphs).sum()
        return loss, torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)

    assert_close(result(plain_twin(model)), result(model), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", tiny.FAMILIES)
def test_the_arithmetic_is_that_of_each_paragraph_alone(name):
    model, image = tiny.model(name), tiny.regions((4,))
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        for text in tiny.TEXTS:
            model.score(image, Paragraphs.stack([text]))
    counted = Arithmetic(model, image).forward(tiny.paragraphs())
    assert counted == pytest.approx(products_in(counter), rel=0.01)
