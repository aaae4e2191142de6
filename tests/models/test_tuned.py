import subprocess
import sys

import pytest
import torch
from torch.nn.functional import linear
from torch.testing import assert_close

from paracap import onednn
from paracap.decoding import Decoding
from paracap.models import UpDown
from paracap.models.base.objective import weighted_sum
from paracap.models.kernels import products
from tests import tiny
from tests.models import two_ranks
from tests.running import environment


@pytest.fixture(params=["small", "large", "slow_blas"])
def matrices(request, monkeypatch):
    """Treat the tiny models' matrices as those of each size are."""
    if request.param != "small":
        monkeypatch.setattr(products, "LARGE", 1)
        monkeypatch.setattr(products, "USES_BEFORE_PACKING", 3)
        monkeypatch.setattr(onednn, "outruns_blas", lambda: request.param == "slow_blas")


def loss_and_gradients(model, scorer):
    torch.manual_seed(0)  # for a latent
    paragraphs = tiny.paragraphs()
    loss = weighted_sum(scorer(tiny.regions(), paragraphs).summed_losses(paragraphs), model.loss_weights)
    return loss.detach(), tiny.gradients(model, loss)


def assert_tuned_equals_plain(model, tolerance=1e-4):
    tuned_pass, plain_pass = (loss_and_gradients(model, one) for one in (model.score, model.forward))
    assert_close(tuned_pass, plain_pass, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("name", tiny.ARCHITECTURES)
def test_the_tuned_pass_has_the_loss_and_gradients_of_the_plain_one(name, matrices):
    assert_tuned_equals_plain(tiny.model(name, dropout=0.0).train())


@pytest.mark.parametrize("name", tiny.FAMILIES)
def test_they_agree_to_rounding_in_double_precision_with_large_weights(name):
    model = tiny.model(name, dropout=0.0).train().double()
    for parameter in model.parameters():
        parameter.data.normal_(0, 0.7)
    regions = tiny.regions()
    regions = regions._replace(features=regions.features.double(), boxes=regions.boxes.double())
    tuned_pass, plain_pass = (
        tiny.gradients(model, scorer(regions, tiny.paragraphs()).logits.sin().sum())
        for scorer in (model.score, model.forward)
    )
    assert_close(tuned_pass, plain_pass, atol=1e-9, rtol=1e-9)


@pytest.mark.parametrize("method", ["greedy", "beam", "sample"])
@pytest.mark.parametrize("name", tiny.FAMILIES)
def test_tuned_decoding_writes_what_the_plain_layers_do(name, method, matrices):
    model, regions = tiny.model(name), tiny.regions((3, 5, 1, 2) * 9)
    decoding = Decoding(method, trigram_penalty=2, max_sentences=2, max_words=5)
    written = model.generate(regions, decoding).sentences()
    model.use_tuned_paths = False
    assert written == model.generate(regions, decoding).sentences()


@pytest.mark.parametrize("shape", [(1024, 600), (2100, 2000)])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_multiplier_is_linear_before_and_after_it_settles(shape, transposed):
    torch.manual_seed(0)
    matrix = torch.randn(shape[::-1]).T if transposed else torch.randn(shape)
    times, bias = products.Multiplier(matrix), torch.randn(shape[0])
    for rows in [10, 1, 40, 16, 7] * 3:
        inputs = torch.randn(rows, 2 * shape[1])[:, ::2]
        assert_close(times(inputs, bias), linear(inputs, matrix, bias), atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("name", tiny.FAMILIES)
def test_under_autocast_the_gradient_keeps_its_direction(name, matrices):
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


@pytest.mark.parametrize("name", tiny.FAMILIES)
def test_a_second_backward_pass_gives_the_same_gradient_again(name):
    model = tiny.model(name)
    loss = model.score(tiny.regions(), tiny.paragraphs()).logits.square().sum()
    first, second = (
        torch.autograd.grad(loss, list(model.parameters()), retain_graph=True, materialize_grads=True)
        for _ in range(2)
    )
    assert_close(first, second)


@pytest.mark.parametrize("name", tiny.FAMILIES)
def test_a_saliency_pass_leaves_nothing_in_the_weights_gradients(name):
    model, regions = tiny.model(name), tiny.regions()
    regions.features.requires_grad_()
    loss = model.score(regions, tiny.paragraphs()).logits.square().sum()
    torch.autograd.grad(loss, regions.features, retain_graph=True)
    expected = tiny.gradients(model, model(regions, tiny.paragraphs()).logits.square().sum())
    assert_close(tiny.gradients(model, loss), expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("parity", [0, 1])
@pytest.mark.parametrize("name", tiny.FAMILIES)
def test_frozen_weights_get_no_gradient_and_the_others_keep_theirs(name, parity):
    model = tiny.model(name, dropout=0.0).train()
    for parameter in list(model.parameters())[parity::2]:
        parameter.requires_grad_(False)
    assert_tuned_equals_plain(model)


def test_under_ddp_clipping_and_autocast_both_ranks_get_the_plain_gradient(scene_store, tmp_path):
    command = [sys.executable, two_ranks.__file__, scene_store.path, tmp_path]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert_close(first, second, atol=0, rtol=0)
    for name in tiny.FAMILIES:
        plain = first[name, "plain"]
        assert plain.norm().item() == pytest.approx(two_ranks.CLIP, rel=1e-3)
        assert (first[name, "tuned"] - plain).norm() < 1e-3 * plain.norm()
        assert (first[name, "autocast"] - plain).norm() < 0.1 * plain.norm()


def test_weights_that_are_computed_keep_their_gradients():
    model = tiny.model("cae_lstm", dropout=0.0).train()
    for layer in (model.paragraph_gates, model.sentence_gates, model.word_head):
        torch.nn.utils.parametrizations.weight_norm(layer)
    assert_tuned_equals_plain(model)


def test_a_subclass_that_changes_the_step_is_trained_by_it():
    class Doubled(UpDown):
        def advance(self, memory, state, word_gates):
            return super().advance(memory, state, 2 * word_gates)

    assert_tuned_equals_plain(Doubled(tiny.spec(), **tiny.SIZES).eval())


def test_the_plain_layers_give_second_derivatives():
    model = tiny.model("updown")
    model.use_tuned_paths = False
    weight = model.language_gates.weight
    loss = model.score(tiny.regions(), tiny.paragraphs()).logits.square().sum()
    (gradient,) = torch.autograd.grad(loss, weight, create_graph=True)
    assert torch.autograd.grad(gradient.square().sum(), weight)[0].any()
