"""GRUs over sentences, and over their words."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from paracap.models.kernels.fused_gru import GruLoop
from paracap.models.kernels.loop_linear import loop_linear, loop_weight
from paracap.models.kernels.packing import Packing
from paracap.models.kernels.switch import is_tuned, is_tuned_on_cpu
from paracap.models.layers.precision import FullPrecision


class GRUCell(nn.GRUCell):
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


class GruState(NamedTuple):
    """A `SentenceGRU` within a sentence."""

    hidden: Tensor  # [B, H]
    context: Tensor | None = None  # [B, C] read beside every word
    context_gates: Tensor | None = None  # [B, 3H] its part of the gates, projected once


class SentenceGRU(FullPrecision, nn.GRU):
    """A one-layer GRU that starts each sentence from zero. It reads a word's vector and the context."""

    def __init__(self, input_size: int, hidden_size: int, context_size: int = 0) -> None:
        super().__init__(input_size + context_size, hidden_size)
        self.context_size = context_size
        self.word_columns = (0, input_size) if context_size else None
        self.context_columns = (input_size, input_size + context_size)

    def blank(self, like: Tensor) -> GruState:
        """A state of zeros, with a row for each of `like`."""
        hidden = like.new_zeros(len(like), self.hidden_size)
        return GruState(hidden, like.new_zeros(len(like), self.context_size), hidden.repeat(1, 3))

    def open(self, context: Tensor) -> GruState:
        """The state before a sentence's first word."""
        gates = loop_linear(context, self.all_weights[0][0], columns=self.context_columns)
        return GruState(context.new_zeros(len(context), self.hidden_size), context, gates)

    def step(self, inputs: Tensor, state: GruState) -> GruState:
        _, weight, _, bias = self.all_weights[0]
        given, kept = self._gates(inputs, state.context_gates), loop_linear(state.hidden, weight, bias)
        return state._replace(hidden=gru_step(given, kept, state.hidden))

    def read(self, inputs: Tensor, sentences: Packing, opened: GruState | None = None) -> Tensor:
        """[n, H] the state after each token of `sentences`. `opened` has a row for each paragraph."""
        rows = sentences.rows.index_select(0, sentences.ranks)
        _, context, gates = opened or (None, None, None)
        if not is_tuned_on_cpu(inputs):
            # PyTorch's own, which is cuDNN's on a GPU
            inputs = torch.cat([inputs, context.index_select(0, rows)], 1) if context is not None else inputs
            return self(PackedSequence(inputs, sentences.batch_sizes))[0].data
        given = self._gates(inputs, None if gates is None else gates.index_select(0, rows))
        _, weight, _, bias = self.all_weights[0]
        shared, shared_bias, anchor = loop_weight(weight, bias)
        # Under autocast only the products are in low precision.
        return GruLoop.apply(
            given.to(weight.dtype), anchor, shared, shared_bias, sentences.batch_sizes.tolist()
        )

    def _gates(self, inputs: Tensor, context_gates: Tensor | None) -> Tensor:
        weight, _, bias, _ = self.all_weights[0]
        gates = loop_linear(inputs, weight, bias, self.word_columns)
        return gates if context_gates is None else gates + context_gates
