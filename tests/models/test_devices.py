"""What other devices need of an architecture, as far as a CPU can show it."""

from importlib.resources import files

import pytest
import torch
import yaml
from torch import nn
from torch.nn.utils.rnn import PackedSequence

from paracap.models.kernels.packing import by_length
from paracap.models.kernels.switch import tuned
from paracap.models.layers import PrimedLSTM, SentenceGRU
from tests import tiny


@pytest.mark.parametrize("name", ["bypass", "lstm_att", "image_flat", "regions_hierarchical"])
def test_recurrent_layers_give_float32_under_autocast(name):
    model, types = tiny.model(name), []

    def note(module, inputs, outputs):
        types.append((outputs[0].data if isinstance(outputs[0], PackedSequence) else outputs[0]).dtype)

    for module in model.modules():
        if isinstance(module, nn.RNNBase):
            module.register_forward_hook(note)
    with torch.autocast("cpu", torch.bfloat16):
        model(tiny.regions(), tiny.paragraphs())
    assert set(types) == {torch.float32}


def test_the_tuned_loops_keep_their_states_in_float32_under_autocast():
    gru, lstm, packing = SentenceGRU(4, 4), PrimedLSTM(4, 4, 1, True), by_length(torch.tensor([2, 1]))
    words, primers = torch.randn(3, 4).bfloat16(), torch.randn(2, 4).bfloat16()
    with torch.autocast("cpu", torch.bfloat16), tuned():
        assert gru.read(words, packing).dtype == lstm.read(words, primers, packing).dtype == torch.float32


@pytest.fixture(scope="module")
def missing_on_mps():
    """The operators that torch's own table gives a CUDA kernel, and none for MPS or for all devices."""
    table = files("torchgen") / "packaged/ATen/native/native_functions.yaml"
    on_cuda, on_mps = set(), set()
    for entry in yaml.load(table.read_text(encoding="utf-8"), yaml.CSafeLoader):
        name = "aten::" + entry["func"].partition("(")[0].partition(".")[0]
        backends = {one for key in entry.get("dispatch", ()) for one in key.split(", ")}
        if "CUDA" in backends:
            (on_mps if backends & {"MPS", "CompositeExplicitAutograd"} else on_cuda).add(name)
    return on_cuda - on_mps


@pytest.mark.parametrize("name", tiny.ARCHITECTURES)
def test_no_architecture_needs_an_operator_that_mps_lacks(name, missing_on_mps):
    model = tiny.model(name)
    model.use_tuned_paths = False  # most of them are for the CPU alone
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        model.generate(tiny.regions())
        scores = model.train().score(tiny.regions(), tiny.paragraphs())
        sum(scores.summed_losses(tiny.paragraphs()).values()).backward()
    used = {event.name for event in profile.events()}
    assert "aten::embedding" in used
    assert used & missing_on_mps == set()
