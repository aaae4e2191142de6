"""The gated causal convolution (Gehring et al., 2017), over real tokens only or one token at a time."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import glu, pad

from paracap.models.layers.linear import Linear


class WeightNormLinear(Linear):
    """Weight normalisation (Salimans and Kingma, 2016), as a scale on the outputs."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, bias=False)
        self.gain = nn.Parameter(torch.ones(outputs))
        self.shift = nn.Parameter(torch.zeros(outputs))

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input) * (self.gain / self.weight.norm(dim=1)) + self.shift


class Windows(NamedTuple):
    """Which of n tokens each one's convolution reads: the earlier ones of its own run, and itself."""

    places: Tensor  # [n × kernel] counted from 1; 0 stands before the run

    @classmethod
    def of(cls, lengths: Tensor, kernel: int) -> "Windows":
        starts = (lengths.cumsum(0) - lengths).repeat_interleave(lengths)[:, None]
        places = torch.arange(len(starts), device=starts.device)[:, None]
        places = places + torch.arange(1 - kernel, 1, device=starts.device)
        return cls(((places + 1) * (places >= starts)).flatten())


class GatedConvolution(nn.Module):
    """A causal convolution and a gated linear unit. The caller adds the residual."""

    def __init__(self, inputs: int, size: int, kernel: int, dropout: float) -> None:
        super().__init__()
        self.cache_size = (kernel - 1) * inputs
        self.dropout = nn.Dropout(dropout)
        self.weights = WeightNormLinear(kernel * inputs, 2 * size)

    def forward(self, inputs: Tensor, windows: Windows) -> Tensor:
        """[n, H] from `inputs` [n, in]."""
        seen = pad(self.dropout(inputs), (0, 0, 1, 0)).index_select(0, windows.places)
        return glu(self.weights(seen.view(len(inputs), -1)))

    def blank(self, like: Tensor) -> Tensor:
        """The cache before a run's first token, with a row for each of `like`."""
        return like.new_zeros(len(like), self.cache_size)

    def step(self, inputs: Tensor, cache: Tensor) -> tuple[Tensor, Tensor]:
        """The output for one token a row, and the cache of the last kernel - 1 inputs."""
        seen = torch.cat([cache, self.dropout(inputs)], 1)
        return glu(self.weights(seen)), seen[:, inputs.shape[1] :]
