"""All that a decoder knows of an architecture."""

from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from paracap.data.batch import Paragraphs, Regions
from paracap.decoding.states import take_rows


class Step(NamedTuple):
    """A model's view of the next token."""

    logits: Tensor  # [B, V]
    stop_logits: Tensor  # [B] that this sentence is the last; read only if the token is END
    state: Any
    attention: Tensor | None = None  # [B, R]
    tags: Tensor | None = None  # [B] the tags that the model predicted and fed itself
    topic: Tensor | None = None  # [B, any width] what the open sentence is to be about


class Policy(Protocol):
    """A memory is fixed for an image and a state changes with each token.

    Both have one row for each paragraph. They are tensors, objects whose `select_rows(rows)` returns a copy
    with those rows, or tuples, lists and dicts of either. A step may change the state that it is given.
    """

    noise_size: int  # above 0, `start` also takes `noise` [B, noise_size], which is standard normal

    def start(self, regions: Regions) -> tuple[Any, Any]:
        """The memory, and the state before the first token."""

    def step(self, memory: Any, state: Any, previous: Tensor) -> Step:
        """Advance by the token `previous` [B], which is END where a sentence opens."""


def start_rows(
    policy: Policy, regions: Regions, images: Tensor | None = None, noise: Tensor | None = None
) -> tuple[Any, Any]:
    """`start` with a row for each of `images`, which may repeat. Without `noise`, it is zero."""
    if not policy.noise_size:
        start = policy.start(regions)  # once for an image, however many rows it gets
        return start if images is None else take_rows(start, images)
    regions = regions if images is None else take_rows(regions, images)
    noise = regions.features.new_zeros(len(regions.mask), policy.noise_size) if noise is None else noise
    return policy.start(regions, noise)  # type: ignore[call-arg]


class Trace(NamedTuple):
    """What a model computed, step by step, along given paragraphs. Ignore the padding."""

    log_probs: Tensor  # [B, L]
    stop_logits: Tensor  # [B, L]
    attention: Tensor | None  # [B, L, R]
    tags: Tensor | None  # [B, L]
    topics: Tensor | None  # [B, L, any width]


@torch.no_grad()
def trace(policy: Policy, regions: Regions, paragraphs: Paragraphs, noise: Tensor | None = None) -> Trace:
    """Take the decoding steps that would have written `paragraphs`."""
    memory, state = start_rows(policy, regions, noise=noise)
    columns = []
    for previous, words in zip(paragraphs.previous.T, paragraphs.words.T, strict=True):
        step = policy.step(memory, state, previous)
        state = step.state
        log_probs = step.logits.float().log_softmax(1).gather(1, words[:, None])[:, 0]
        columns.append((log_probs, step.stop_logits, step.attention, step.tags, step.topic))
    stacked: list[Any] = [
        None if one[0] is None else torch.stack(one, 1) for one in zip(*columns, strict=True)
    ]
    return Trace(*stacked)
