"""A matrix product for time loops.

Autograd forms a weight's gradient at every step of a loop and adds them up, which costs more than the steps
themselves when the batch is small. Here each step only notes its input and its output's gradient, and the
weight's gradient is one large product at the end.
"""

from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn.functional import linear

from paracap.models.kernels.products import Multiplier, product
from paracap.models.kernels.switch import is_tuned, pass_cache

Columns = tuple[int, int] | None  # the first or the last of a weight's


_ONE = torch.ones((), device="cpu")  # so that reading the count never waits for a GPU


class LoopWeight:
    """A weight [out, in] for the length of one pass."""

    def __init__(self, matrix: Tensor) -> None:
        self.times = Multiplier(matrix)
        self._notes: list[tuple[Tensor, Tensor]] = []

    def note(self, inputs: Tensor, output_grad: Tensor) -> Tensor:
        """Keep a step's input and its output's gradient. Give the result to the anchor as its gradient."""
        self._notes.append((inputs, output_grad))
        return _ONE

    @cached_property
    def times_transposed(self) -> Multiplier:
        return Multiplier(self.times.matrix.T)

    def gradients(self, steps: int) -> tuple[Tensor, Tensor]:
        """Of the weight and of its bias, from the notes of this backward pass's `steps`."""
        # An earlier pass that wanted no weight's gradient, as for saliency, has left its notes behind.
        inputs, output_grads = (
            (torch.cat(parts) if len(parts) > 1 else parts[0]).to(self.times.matrix.dtype)
            for parts in zip(*self._notes[-steps:], strict=True)
        )
        self._notes.clear()
        return product(output_grads.T, inputs), output_grads.sum(0)


class Shared(NamedTuple):
    """What all steps of a pass have in common for one layer."""

    weight: LoopWeight
    bias: Tensor | None
    anchor: Tensor  # a dummy autograd input; its gradient counts the steps


def loop_weight(weight: Tensor, bias: Tensor | None = None, columns: Columns = None) -> Shared:
    """What the tuned pass keeps of a weight, or of a range of its columns."""
    known = pass_cache()
    device = weight.device.type
    autocast = device != "meta" and torch.is_autocast_enabled(device)
    key = (weight, bias, columns, autocast, torch.is_grad_enabled())
    if key not in known:
        part = weight
        if columns is not None:
            # One split for both ranges, so that their gradients are joined and not padded and added.
            cut = columns[0] or columns[1]
            parts = weight.split([cut, weight.shape[1] - cut], 1)
            part = known.setdefault((weight, cut, torch.is_grad_enabled()), parts)[columns[0] > 0]
        if autocast:
            dtype = torch.get_autocast_dtype(device)
            part, bias = part.to(dtype), None if bias is None else bias.to(dtype)
        shared = LoopWeight(part)
        anchor = _Collect.apply(part, bias, shared)
        known[key] = Shared(shared, None if bias is None else bias.detach(), anchor)
    return known[key]


def loop_linear(
    inputs: Tensor, weight: Tensor, bias: Tensor | None = None, columns: Columns = None
) -> Tensor:
    """`linear` on `inputs` [n, in] with a weight, or a range of its columns, that a pass uses many times."""
    # A weight that is computed anew at each call, as under weight norm, has nothing to share.
    if not is_tuned() or inputs.dim() != 2 or not isinstance(weight, nn.Parameter):
        return linear(inputs, weight if columns is None else weight[:, slice(*columns)], bias)
    shared, bias, anchor = loop_weight(weight, bias, columns)
    if not torch.is_grad_enabled():
        return shared.times(inputs, bias)
    return _Step.apply(inputs, anchor, shared, bias)


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, anchor: Tensor, shared: LoopWeight, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(inputs)
        ctx.shared = shared
        return shared.times(inputs, bias)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, output_grad: Tensor) -> tuple[Tensor | None, ...]:
        inputs = ctx.saved_tensors[0].detach()
        anchor_grad = ctx.shared.note(inputs, output_grad) if ctx.needs_input_grad[1] else None
        input_grad = ctx.shared.times_transposed(output_grad) if ctx.needs_input_grad[0] else None
        return input_grad, anchor_grad, None, None


class _Collect(torch.autograd.Function):
    """Every step depends on this node, so its backward runs after all of theirs."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, bias: Tensor | None, shared: LoopWeight) -> Tensor:
        ctx.shared = shared
        return torch.zeros_like(_ONE)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, steps: Tensor) -> tuple[Tensor, Tensor | None, None]:
        weight_grad, bias_grad = ctx.shared.gradients(int(steps))
        return weight_grad, bias_grad if ctx.needs_input_grad[1] else None, None
