"""A GRU over the words of sentences, with a fast path for the CPU."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from paracap.models.packing import Packing
from paracap.models.tuned import is_tuned, loop_linear


class SentenceGRU(nn.GRU):
    """A one-layer GRU that starts from zero. Its input is a word's vector and its sentence's context."""

    def __init__(self, input_size: int, hidden_size: int, context_size: int = 0) -> None:
        super().__init__(input_size + context_size, hidden_size)

    def step(self, inputs: Tensor, hidden: Tensor, context: Tensor | None = None) -> Tensor:
        """[B, H] the next state."""
        if context is not None:
            inputs = torch.cat([inputs, context], 1)
        return torch.gru_cell(inputs, hidden, *self.all_weights[0])

    def read(self, inputs: Tensor, packing: Packing, context: Tensor | None = None) -> Tensor:
        """[n, H] the state after each of the packed `inputs`. `context` has a row for each run."""
        if not is_tuned() or inputs.device.type != "cpu" or torch.is_autocast_enabled("cpu"):
            # PyTorch's own, which is cuDNN's on a GPU
            if context is not None:
                inputs = torch.cat([inputs, context.index_select(0, packing.ranks)], 1)
            return self(PackedSequence(inputs, packing.batch_sizes))[0].data
        input_weight, hidden_weight, input_bias, hidden_bias = self.all_weights[0]
        if context is None:
            projected = loop_linear(inputs, input_weight, input_bias)
        else:
            width = inputs.shape[1]
            by_run = loop_linear(context, input_weight, input_bias, columns=(width, self.input_size))
            projected = loop_linear(inputs, input_weight, columns=(0, width)) + by_run.index_select(
                0, packing.ranks
            )
        return _Recurrence.apply(projected, hidden_weight, hidden_bias, packing.batch_sizes.tolist())


class _Recurrence(torch.autograd.Function):
    """The GRU's time loop as one autograd node.

    PyTorch's CPU GRU records a dozen nodes a step and adds to the weight's gradient at each. Here the
    backward loop carries only the state's gradient, and the weight's is one product after it.
    """

    @staticmethod
    def forward(ctx: Any, projected: Tensor, weight: Tensor, bias: Tensor, sizes: list[int]) -> Tensor:
        size = weight.shape[1]
        recurrent = torch.empty_like(projected)  # W h + b
        gates = projected.clone()  # becomes reset, update and candidate
        states = projected.new_empty(len(projected), size)
        columns = (recurrent, *recurrent.split([2 * size, size], 1), gates[:, : 2 * size], *gates.chunk(3, 1))
        hidden, transposed, earlier = projected.new_zeros(sizes[0], size), weight.T, []
        for state, whole, for_gates, for_candidate, both, reset, update, candidate in zip(
            *(column.split(sizes) for column in (states, *columns)), strict=True
        ):
            earlier.append(hidden := hidden[: len(state)])
            torch.addmm(bias, hidden, transposed, out=whole)
            both.add_(for_gates).sigmoid_()
            candidate.addcmul_(reset, for_candidate).tanh_()
            hidden = torch.lerp(candidate, hidden, update, out=state)
        ctx.sizes = sizes
        ctx.save_for_backward(weight, gates, recurrent[:, 2 * size :], torch.cat(earlier))
        return states

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, output_grad: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        weight, gates, for_candidate, earlier = ctx.saved_tensors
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
        for place in reversed(range(len(steps))):
            grad, slope, flat, kept = steps[place]
            slope.mul_(grad[:, None])
            if place:
                steps[place - 1][0][: len(grad)].addcmul_(grad, kept).addmm_(flat, weight)
        projected_grad = torch.cat([slopes[:, :2].flatten(1), state_grad * by_candidate], 1)
        return projected_grad, recurrent_grad.T @ earlier, recurrent_grad.sum(0), None
