"""The one entry to all decoders."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from paracap.data.batch import Paragraphs, Regions
from paracap.decoding.beam import beam_search
from paracap.decoding.constraints import Constraints
from paracap.decoding.hypotheses import Hypotheses
from paracap.decoding.policy import Policy
from paracap.decoding.states import repeat_rows, take_rows
from paracap.decoding.stepwise import Sampler, Writer, greedy, write

# MBR multiplies the rows; images are taken in groups that keep them under this number.
MOST_SAMPLED_ROWS = 512

# Gives each of one image's candidates, as sentences of word ids, a score.
Judge = Callable[[list[list[list[int]]]], np.ndarray]


@torch.no_grad()
def decode(policy: Policy, regions: Regions, constraints: Constraints, judge: Judge) -> Paragraphs:
    """One paragraph for each image. It depends on that image and the settings, never on the batch."""
    memory, state = policy.start(regions)
    blank = constraints.blank(len(regions.mask), regions.mask.device)
    match constraints.settings.method:
        case "greedy":
            hypotheses = write(policy, memory, state, blank, Writer(len(regions.mask), constraints, greedy))
        case "beam":
            hypotheses = beam_search(policy, memory, state, blank, constraints)
        case "sample":
            hypotheses = _sample(policy, (memory, state, blank), regions, constraints, 1)
        case "mbr":
            hypotheses = _best_samples(policy, (memory, state, blank), regions, constraints, judge)
    return hypotheses.paragraphs()


def _sample(
    policy: Policy, start: tuple[Any, Any, Hypotheses], regions: Regions, constraints: Constraints, count: int
) -> Hypotheses:
    memory, state, blank = repeat_rows(start, count)
    sampler = Sampler(constraints.settings, _noise(regions, constraints, count))
    return write(policy, memory, state, blank, Writer(len(blank.words), constraints, sampler))


def _best_samples(
    policy: Policy,
    start: tuple[Any, Any, Hypotheses],
    regions: Regions,
    constraints: Constraints,
    judge: Judge,
) -> Hypotheses:
    count, device = constraints.settings.candidates, regions.mask.device
    chosen = []
    for images in torch.arange(len(regions.mask), device=device).split(max(MOST_SAMPLED_ROWS // count, 1)):
        hypotheses = _sample(policy, take_rows(start, images), take_rows(regions, images), constraints, count)
        samples = hypotheses.paragraphs().sentences()
        firsts = range(0, len(samples), count)
        best = [first + int(judge(samples[first : first + count]).argmax()) for first in firsts]
        chosen.append(take_rows(hypotheses, torch.tensor(best, device=device)))
    return Hypotheses(*map(torch.cat, zip(*chosen, strict=True)))


def _noise(regions: Regions, constraints: Constraints, count: int) -> Tensor:
    """[B × count, L, 2] uniform numbers, seeded by the settings and by each image's own features."""
    numbers = []
    for features, mask in zip(
        regions.features.float().cpu().numpy(), regions.mask.cpu().numpy(), strict=True
    ):
        generator = np.random.default_rng([constraints.settings.seed, zlib.crc32(features[mask].tobytes())])
        numbers.append(generator.random((count, constraints.max_steps, 2), np.float32))
    return torch.from_numpy(np.concatenate(numbers)).to(regions.mask.device)
