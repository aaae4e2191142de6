"""The teacher-forced loop of a GRU on a CPU. Its plain version is `nn.GRU`."""

from typing import Any

import torch
from torch import Tensor

from paracap.models.kernels.loop_linear import LoopWeight


class GruLoop(torch.autograd.Function):
    """The GRU's time loop as one autograd node.

    PyTorch's CPU GRU records a dozen nodes a step and adds to the weight's gradient at each. Here the
    backward loop carries only the state's gradient, and the weight's is one product after it.
    """

    @staticmethod
    def forward(
        ctx: Any, projected: Tensor, anchor: Tensor, weight: LoopWeight, bias: Tensor, sizes: list[int]
    ) -> Tensor:
        weight.times.expect(len(sizes))
        size = projected.shape[1] // 3
        gates = projected.clone()  # becomes reset, update and candidate
        states = projected.new_empty(len(projected), size)
        columns = (states, gates[:, : 2 * size], *gates.chunk(3, 1))
        hidden, for_candidates = projected.new_zeros(sizes[0], size), []
        earlier: list[Tensor] = []
        for state, both, reset, update, candidate in zip(*(one.split(sizes) for one in columns), strict=True):
            hidden = hidden[: len(state)]
            recurrent = weight.times(hidden, bias) if earlier else bias.expand(len(state), -1)  # W h + b
            for_gates, for_candidate = recurrent.split_with_sizes([2 * size, size], 1)
            earlier.append(hidden)
            for_candidates.append(for_candidate)
            both.add_(for_gates).sigmoid_()
            candidate.addcmul_(reset, for_candidate).tanh_()
            hidden = torch.lerp(candidate, hidden, update, out=state)
        ctx.sizes, ctx.weight = sizes, weight
        ctx.save_for_backward(gates, torch.cat(for_candidates), torch.cat(earlier))
        return states

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, output_grad: Tensor) -> tuple[Tensor | None, ...]:
        gates, for_candidate, earlier = ctx.saved_tensors
        reset, update, candidate = gates.chunk(3, 1)
        # How the new state changes with each part of W h + b, for all steps at once.
        by_candidate = (1 - update) * (1 - candidate * candidate)
        by_reset = by_candidate * for_candidate * reset * (1 - reset)
        by_update = (earlier - candidate) * update * (1 - update)
        slopes = torch.stack([by_reset, by_update, by_candidate * reset], 1)  # [n, 3, H]
        recurrent_grad = slopes.flatten(1)
        state_grad = output_grad.clone(memory_format=torch.contiguous_format)
        steps = list(
            zip(
                *(part.split(ctx.sizes) for part in (state_grad, slopes, recurrent_grad, update)), strict=True
            )
        )
        ctx.weight.times_transposed.expect(len(steps))
        for place in reversed(range(len(steps))):
            grad, slope, flat, kept = steps[place]
            slope.mul_(grad[:, None])
            if place:
                steps[place - 1][0][: len(grad)].addcmul_(grad, kept).add_(ctx.weight.times_transposed(flat))
        projected_grad = torch.cat([slopes[:, :2].flatten(1), state_grad * by_candidate], 1)
        anchor_grad = ctx.weight.note(earlier, recurrent_grad) if ctx.needs_input_grad[1] else None
        return projected_grad, anchor_grad, None, None, None
