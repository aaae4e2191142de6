"""All that a decoder knows of an architecture."""

from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from paracap.data.batch import Paragraphs, Regions


class Step(NamedTuple):
    """A model's view of the next token."""

    logits: Tensor  # [B, V]
    stop_logits: Tensor  # [B] that this sentence is the last; read only if the token is END
    state: Any
    attention: Tensor | None = None  # [B, R]
    tags: Tensor | None = None  # [B] the tags that the model predicted and fed itself
    topic: Tensor | None = None  # [B, any width] what the open sentence is to be about


class Policy(Protocol):
    """A memory is fixed for an image and a state changes with each word.

    Both are tensors, or nested tuples of them, with one row for each paragraph. A step must not change what
    its state holds, but may fill spare room in it, as a key-value cache does.
    """

    def start(self, regions: Regions) -> tuple[Any, Any]:
        """The memory, and the state before the first word."""

    def step(self, memory: Any, state: Any, previous: Tensor) -> Step:
        """Advance by the word `previous` [B], which is END where a sentence opens."""


class Trace(NamedTuple):
    """What a model computed, step by step, along given paragraphs. Ignore the padding."""

    log_probs: Tensor  # [B, L]
    stop_logits: Tensor  # [B, L]
    attention: Tensor | None  # [B, L, R]
    tags: Tensor | None  # [B, L]
    topics: Tensor | None  # [B, L, any width]


@torch.no_grad()
def trace(policy: Policy, regions: Regions, paragraphs: Paragraphs) -> Trace:
    """Take the decoding steps that would have written `paragraphs`."""
    memory, state = policy.start(regions)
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
