"""Several models as one policy, which gives each choice the mean of their probabilities."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from paracap.data.batch import Regions
from paracap.decoding.generator import Generator
from paracap.decoding.policy import Step, start_rows
from paracap.errors import ParacapError


class Ensemble:
    """The members must share a tokenizer. Each keeps its own state, and feeds itself its own tags."""

    def __init__(self, members: Sequence[Generator]) -> None:
        if not all(hasattr(member.policy, "start") for member in members):
            raise ParacapError("A model that reads photos, and not stored tokens, cannot join an ensemble.")
        self.members = members
        self.noise_size = sum(member.policy.noise_size for member in members)

    @property
    def generator(self) -> Generator:
        """With the first member's settings, held to what every member can write."""
        first = self.members[0]
        limit = min((one.sentence_limit for one in self.members if one.sentence_limit), default=None)
        caps, decoding = first.caps, first.decoding
        if limit is not None:
            caps = replace(caps, sentences=min(caps.sentences, limit))
            most = decoding.max_sentences and min(decoding.max_sentences, limit)
            decoding = replace(decoding, max_sentences=most, min_sentences=min(decoding.min_sentences, limit))
        rows = min(one.max_batch_size for one in self.members)
        return Generator(
            self, first.tokenizer, caps, decoding, first.frequencies, limit, rows, self._contexts
        )

    def start(self, regions: Regions, noise: Tensor | None = None) -> tuple[Any, Any]:
        sizes = [member.policy.noise_size for member in self.members]
        shares = [None] * len(sizes) if noise is None else noise.split(sizes, 1)
        starts = (
            start_rows(member.policy, regions, noise=own)
            for member, own in zip(self.members, shares, strict=True)
        )
        memories, states = zip(*starts, strict=True)
        return memories, states

    def step(self, memory: Any, state: Any, previous: Tensor) -> Step:
        steps = [
            member.policy.step(own_memory, own_state, previous)
            for member, own_memory, own_state in zip(self.members, memory, state, strict=True)
        ]
        logits = torch.stack([step.logits.float() for step in steps])
        totals = logits.logsumexp(2, keepdim=True)
        stops = torch.stack([step.stop_logits.float() for step in steps])
        attention = [step.attention for step in steps if step.attention is not None]
        return Step(
            # On the first member's scale, so that equal members give back its logits to the last bit.
            logits=_log_mean_exp(logits - (totals - totals[0])),
            stop_logits=_log_mean_exp(logsigmoid(stops)) - _log_mean_exp(logsigmoid(-stops)),
            state=tuple(step.state for step in steps),
            attention=torch.stack(attention).mean(0) if attention else None,
            topic=next((step.topic for step in steps if step.topic is not None), None),
        )

    @contextmanager
    def _contexts(self) -> Iterator[None]:
        with ExitStack() as stack:
            for member in self.members:
                stack.enter_context(member.context())
            yield


def _log_mean_exp(values: Tensor) -> Tensor:
    peak = values.amax(0).clamp(min=torch.finfo(values.dtype).min)
    return peak + (values - peak).exp().mean(0).log()
