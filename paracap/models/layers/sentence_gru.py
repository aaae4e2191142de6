"""A GRU over the words of sentences, with a fast path for the CPU."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from paracap.models.kernels.loop_linear import LoopWeight, gru_step, is_tuned_on_cpu, loop_linear, loop_weight
from paracap.models.kernels.packing import Packing


class SentenceGRU(nn.GRU):
    """A one-layer GRU that starts from zero. Its input is a word's vector and its sentence's context."""

    def __init__(self, input_size: int, hidden_size: int, context_size: int = 0) -> None:
        super().__init__(input_size + context_size, hidden_size)
        self.word_columns = (0, input_size) if context_size else None
        self.context_columns = (input_size, input_size + context_size)

    def context_gates(self, context: Tensor) -> Tensor:
        """[B, 3H] the context's part of the gates, which is the same for all words of a sentence."""
        return loop_linear(context, self.all_weights[0][0], columns=self.context_columns)

    def step(self, inputs: Tensor, hidden: Tensor, context_gates: Tensor | None = None) -> Tensor:
        """[B, H] the next state."""
        _, weight, _, bias = self.all_weights[0]
        return gru_step(self._gates(inputs, context_gates), loop_linear(hidden, weight, bias), hidden)

    def read(self, inputs: Tensor, packing: Packing, context: Tensor | None = None) -> Tensor:
        """[n, H] the state after each of the packed `inputs`. `context` has a row for each run."""
        if not is_tuned_on_cpu(inputs):
            # PyTorch's own, which is cuDNN's on a GPU
            if context is not None:
                inputs = torch.cat([inputs, context.index_select(0, packing.ranks)], 1)
            return self(PackedSequence(inputs, packing.batch_sizes))[0].data
        by_token = None if context is None else self.context_gates(context).index_select(0, packing.ranks)
        _, weight, _, bias = self.all_weights[0]
        shared, shared_bias, anchor = loop_weight(weight, bias)
        sizes = packing.batch_sizes.tolist()
        return _Recurrence.apply(self._gates(inputs, by_token), anchor, shared, shared_bias, sizes)

    def _gates(self, inputs: Tensor, context_gates: Tensor | None) -> Tensor:
        weight, _, bias, _ = self.all_weights[0]
        gates = loop_linear(inputs, weight, bias, self.word_columns)
        return gates if context_gates is None else gates + context_gates


class _Recurrence(torch.autograd.Function):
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
    def backward(ctx: Any, output_grad: Tensor) -> tuple[Tensor, None, None, None, None]:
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
        if ctx.needs_input_grad[1]:
            ctx.weight.note(earlier, recurrent_grad)
        return projected_grad, None, None, None, None
