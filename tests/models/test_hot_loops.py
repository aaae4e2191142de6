"""What starves a GPU: a host that waits for it at every word, or that works through the rows one by one."""

from collections import Counter

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from paracap.decoding import Decoding
from paracap.decoding.beam import beam_search
from paracap.decoding.states import map_tensors, repeat_rows
from paracap.decoding.stepwise import STEPS_BETWEEN_CHECKS, Decoder, Sampler, decode, greedy
from paracap.models.kernels.switch import tuned
from tests import tiny

SETTINGS = Decoding(
    trigram_penalty=2,
    bigram_penalty=1,
    distinct_sentences=True,
    top_k=5,
    top_p=0.9,
    max_paragraph_words=9,
    max_sentences=1,
    max_words=STEPS_BETWEEN_CHECKS - 2,
)


class Calls(TorchDispatchMode):
    """Counts the operators, and among them those whose result the host must wait for."""

    def __init__(self):
        super().__init__()
        self.all, self.waits = Counter(), 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        name = function.overloadpacket.__name__
        self.all[name] += 1
        masks = name.startswith("index") and isinstance(args[1], list | tuple)
        by_mask = masks and any(one is not None and one.dtype == torch.bool for one in args[1])
        self.waits += by_mask or name in ("_local_scalar_dense", "nonzero", "masked_select", "_unique2")
        return function(*args, **kwargs or {})


def decode_without_values(name, images):
    """The meta device holds shapes only, so any attempt to read a value raises."""
    model = tiny.model(name)
    with torch.no_grad():
        start = map_tensors(
            lambda tensor: tensor.to("meta"), model.start(tiny.regions((3, 5) * (images // 2)))
        )
    constraints = model.to("meta").generator.constraints(SETTINGS, "meta")
    sampler = Sampler(SETTINGS, torch.empty(images, constraints.max_steps, 2, device="meta"))
    with torch.no_grad(), tuned(), Calls() as calls:
        decode(
            model,
            *start,
            Decoder(images // 2, constraints, sampler),
            Decoder(images // 2, constraints, greedy),
        )
        beam_search(model, *repeat_rows(start, SETTINGS.beam_size), images, constraints)
    return calls


@pytest.mark.parametrize("name", tiny.FAMILIES)
def test_between_looks_decoding_reads_no_value_and_its_calls_do_not_grow_with_the_rows(name):
    few, many = decode_without_values(name, 4), decode_without_values(name, 40)
    assert few.waits == 0
    assert few.all == many.all


def train(name, images, words):
    model, paragraphs = tiny.model(name).train(), tiny.paragraphs([[[2] * words, [3] * words]] * images)
    regions = tiny.regions((3,) * images)
    with Calls() as calls:
        sum(model.score(regions, paragraphs).summed_losses(paragraphs).values()).backward()
    return calls


@pytest.mark.parametrize("name", tiny.FAMILIES)
def test_in_training_waits_do_not_grow_with_the_words_nor_calls_with_the_rows(name):
    short, long, wide = train(name, 2, 2), train(name, 2, 7), train(name, 9, 2)
    assert 0 < short.waits == long.waits
    assert short.all == wide.all
