"""The switch for the tuned teacher-forced pass, and its linear layer for time loops.

Autograd forms a weight's gradient at every step of a loop and adds them up, which costs more than the steps
themselves when the batch is small. Here each step only notes its input and its output's gradient, and the
weight's gradient is one large product at the end.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn.functional import linear

Columns = tuple[int, int] | None
Notes = list[tuple[Tensor, Tensor]]  # each step's input and output gradient

_weights: ContextVar[dict[tuple[int, Columns], tuple[Tensor, Notes]] | None] = ContextVar(
    "weights", default=None
)


@contextmanager
def tuned() -> Iterator[None]:
    """Take the tuned paths for one pass. Outside of this, every layer is PyTorch's plain one."""
    token = _weights.set({})
    try:
        yield
    finally:
        _weights.reset(token)


def is_tuned() -> bool:
    return _weights.get() is not None


def loop_linear(
    inputs: Tensor, weight: Tensor, bias: Tensor | None = None, columns: Columns = None
) -> Tensor:
    """`linear` on `inputs` [n, in] with a weight, or a range of its columns, that a pass uses many times."""
    known = _weights.get()
    if known is None or not (torch.is_grad_enabled() and weight.requires_grad) or inputs.dim() != 2:
        return linear(inputs, weight if columns is None else weight[:, slice(*columns)], bias)
    if (id(weight), columns) not in known:
        part, device = weight if columns is None else weight[:, slice(*columns)], weight.device.type
        if torch.is_autocast_enabled(device):
            part = part.to(torch.get_autocast_dtype(device))
        notes: Notes = []
        known[id(weight), columns] = (_Collect.apply(part, notes), notes)
    shared, notes = known[id(weight), columns]
    outputs = _Step.apply(inputs.to(shared.dtype), shared, notes)
    return outputs if bias is None else outputs + bias.to(shared.dtype)


class LoopLinear(nn.Linear):
    """A linear layer that stands inside a time loop."""

    def forward(self, input: Tensor) -> Tensor:
        return loop_linear(input, self.weight, self.bias)


class LoopGRUCell(nn.GRUCell):
    """A GRU cell that stands inside a time loop."""

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        if hx is None or not is_tuned():
            return super().forward(input, hx)
        given = loop_linear(input, self.weight_ih, self.bias_ih).chunk(3, 1)
        kept = loop_linear(hx, self.weight_hh, self.bias_hh).chunk(3, 1)
        reset, update = (given[0] + kept[0]).sigmoid(), (given[1] + kept[1]).sigmoid()
        candidate = (given[2] + reset * kept[2]).tanh()
        return candidate + update * (hx - candidate)


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, notes: Notes) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        ctx.notes = notes
        return inputs @ weight.T

    @staticmethod
    def backward(ctx: Any, output_grad: Tensor) -> tuple[Tensor | None, None, None]:
        inputs, weight = ctx.saved_tensors
        ctx.notes.append((inputs, output_grad))
        return output_grad @ weight if ctx.needs_input_grad[0] else None, None, None


class _Collect(torch.autograd.Function):
    """Every step hangs on this node, so its backward runs after all of theirs."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, notes: Notes) -> Tensor:
        ctx.set_materialize_grads(False)
        ctx.notes = notes
        return weight.view_as(weight)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, _: None) -> tuple[Tensor, None]:
        inputs, output_grads = map(torch.cat, zip(*ctx.notes, strict=True))
        ctx.notes.clear()
        return output_grads.T @ inputs, None
