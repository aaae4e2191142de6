"""The LSTM, one step at a time or whole."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn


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
        write, keep, candidate, show = gates.chunk(4, 1)
        cell = torch.addcmul(keep.sigmoid() * self.cell, write.sigmoid(), candidate.tanh())
        return LstmState(show.sigmoid() * cell.tanh(), cell)


class LSTM(nn.LSTM):
    """PyTorch's, but in full precision under the CPU's autocast, since many CPUs have no bfloat16 LSTM."""

    def forward(self, input: Tensor, hx: Any = None) -> Any:  # type: ignore[override]
        if input.device.type != "cpu":
            return super().forward(input, hx)
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.to(self.all_weights[0][0].dtype), hx)
