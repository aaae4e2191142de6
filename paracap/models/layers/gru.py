"""GRUs over sentences, and over their words."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from paracap.models.kernels.fused_gru import GruLoop
from paracap.models.kernels.loop_linear import loop_linear, loop_weight
from paracap.models.kernels.packing import Packing
from paracap.models.kernels.switch import is_tuned, is_tuned_on_cpu


class LoopGRUCell(nn.GRUCell):
    """A GRU cell that stands inside a time loop."""

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        if hx is None or not is_tuned():
            return super().forward(input, hx)
        given = loop_linear(input, self.weight_ih, self.bias_ih)
        return gru_step(given, loop_linear(hx, self.weight_hh, self.bias_hh), hx)


def gru_step(given: Tensor, kept: Tensor, hidden: Tensor) -> Tensor:
    """[B, H] the next state, from the projections [B, 3H] of the input and of the state."""
    parts = [2 * hidden.shape[1], hidden.shape[1]]
    (given_gates, given_candidate), (kept_gates, kept_candidate) = given.split(parts, 1), kept.split(parts, 1)
    reset, update = (given_gates + kept_gates).sigmoid().chunk(2, 1)
    candidate = torch.addcmul(given_candidate, reset, kept_candidate).tanh()
    return torch.addcmul(candidate, update, hidden - candidate)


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
        return GruLoop.apply(self._gates(inputs, by_token), anchor, shared, shared_bias, sizes)

    def _gates(self, inputs: Tensor, context_gates: Tensor | None) -> Tensor:
        weight, _, bias, _ = self.all_weights[0]
        gates = loop_linear(inputs, weight, bias, self.word_columns)
        return gates if context_gates is None else gates + context_gates
