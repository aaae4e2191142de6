"""The LSTM, one step at a time or whole."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from paracap.models.layers.precision import FullPrecision


class LstmState(NamedTuple):
    hidden: Tensor  # [B, H]
    cell: Tensor  # [B, H]

    @classmethod
    def zeros(cls, like: Tensor, size: int) -> "LstmState":
        return cls(like.new_zeros(len(like), size), like.new_zeros(len(like), size))

    def advanced(self, gates: Tensor) -> "LstmState":
        """One LSTM step from `gates` [B, 4H], in PyTorch's order.

        The caller sums the gates from its inputs' projections, so that what is the same at every word is
        projected only once.
        """
        input_gate, forget_gate, candidate, output_gate = gates.chunk(4, 1)
        cell = torch.addcmul(forget_gate.sigmoid() * self.cell, input_gate.sigmoid(), candidate.tanh())
        return LstmState(output_gate.sigmoid() * cell.tanh(), cell)


class LSTM(FullPrecision, nn.LSTM):
    """PyTorch's, outside autocast."""
