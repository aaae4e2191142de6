"""The one entry to all decoders."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from paracap.data.batch import Paragraphs, Regions
from paracap.decoding.beam import beam_search
from paracap.decoding.hypotheses import Draft, Rules
from paracap.decoding.policy import Policy
from paracap.decoding.states import repeat_rows, take_rows
from paracap.decoding.stepwise import Sampler, Writer, greedy, write

# MBR multiplies the rows; images are taken in groups that keep them under this number.
MOST_SAMPLED_ROWS = 512

# Gives each of one image's candidates, as sentences of word ids, a score.
Judge = Callable[[list[list[list[int]]]], np.ndarray]


@torch.no_grad()
def decode(policy: Policy, regions: Regions, rules: Rules, judge: Judge) -> Paragraphs:
    """One paragraph for each image. It depends on that image and the settings, never on the batch."""
    memory, state = policy.start(regions)
    blank = rules.blank(len(regions.mask), regions.mask.device)
    match rules.settings.method:
        case "greedy":
            draft = write(policy, memory, state, blank, Writer(len(regions.mask), rules, greedy))
        case "beam":
            draft = beam_search(policy, memory, state, blank, rules)
        case "sample":
            draft = _sample(policy, (memory, state, blank), regions, rules, 1)
        case "mbr":
            draft = _best_samples(policy, (memory, state, blank), regions, rules, judge)
    return draft.paragraphs()


def _sample(
    policy: Policy, start: tuple[Any, Any, Draft], regions: Regions, rules: Rules, count: int
) -> Draft:
    memory, state, blank = repeat_rows(start, count)
    sampler = Sampler(rules.settings, _chance(regions, rules, count))
    return write(policy, memory, state, blank, Writer(len(blank.words), rules, sampler))


def _best_samples(
    policy: Policy, start: tuple[Any, Any, Draft], regions: Regions, rules: Rules, judge: Judge
) -> Draft:
    count, device = rules.settings.candidates, regions.mask.device
    chosen = []
    for images in torch.arange(len(regions.mask), device=device).split(max(MOST_SAMPLED_ROWS // count, 1)):
        drafts = _sample(policy, take_rows(start, images), take_rows(regions, images), rules, count)
        samples = drafts.paragraphs().sentences()
        firsts = range(0, len(samples), count)
        best = [first + int(judge(samples[first : first + count]).argmax()) for first in firsts]
        chosen.append(take_rows(drafts, torch.tensor(best, device=device)))
    return Draft(*map(torch.cat, zip(*chosen, strict=True)))


def _chance(regions: Regions, rules: Rules, count: int) -> Tensor:
    """[B × count, L, 2] uniform numbers, seeded by the settings and by each image's own features."""
    numbers = []
    for features, mask in zip(
        regions.features.float().cpu().numpy(), regions.mask.cpu().numpy(), strict=True
    ):
        generator = np.random.default_rng([rules.settings.seed, zlib.crc32(features[mask].tobytes())])
        numbers.append(generator.random((count, rules.max_steps, 2), np.float32))
    return torch.from_numpy(np.concatenate(numbers)).to(regions.mask.device)
