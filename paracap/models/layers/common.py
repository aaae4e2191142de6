"""Layers that several architectures share."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from paracap.data.batch import Regions
from paracap.models.kernels.loop_linear import LoopLinear, is_tuned_on_cpu


class Dropout(nn.Dropout):
    """PyTorch's, but the tuned pass draws a CPU's mask as uniform numbers, which is several times faster."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and 0 < self.p < 1 and is_tuned_on_cpu(input)):
            return super().forward(input)
        return input * torch.rand_like(input, dtype=torch.float32).ge_(self.p).div_(1 - self.p).type_as(input)


def mlp(inputs: int, outputs: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        LoopLinear(inputs, outputs), nn.ReLU(), Dropout(dropout), LoopLinear(outputs, outputs)
    )


def zipf_head(size: int, words: int) -> nn.Linear:
    """An LSTM's output layer that starts near the words' frequencies, which a vocabulary is sorted by.

    From a uniform start, an LSTM saturates its gates to supply them, and takes epochs to recover.
    """
    head = LoopLinear(size, words)
    head.bias.data = -1.3 * torch.log(torch.arange(words) + 3.0)
    return head


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """[B, H] the mean of `values` [B, R, H] over the real regions."""
    return (values * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def at_mask(values: Tensor, mask: Tensor) -> Tensor:
    """The inverse of `x[mask]`, with zeros elsewhere."""
    return values.new_zeros(*mask.shape, *values.shape[1:]).index_put((mask,), values)


class RegionEmbedding(nn.Module):
    """Region features at the model's width. LayerNorm makes up for extractors' differing scales."""

    def __init__(self, features: int, size: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(features, size), nn.LayerNorm(size), nn.ReLU(), Dropout(dropout)
        )

    def forward(self, regions: Regions) -> Tensor:
        """[B, R, size], zero at the padding."""
        return at_mask(self.layers(regions.features[regions.mask]), regions.mask)


class Attendable(NamedTuple):
    """Regions with their keys, which are projected once for an image."""

    values: Tensor  # [B, R, region size]
    keys: Tensor  # [B, R, attention size]
    mask: Tensor  # [B, R]


class AdditiveAttention(nn.Module):
    """softmax(wᵀ tanh(W_v v + W_q q)) over the regions v."""

    def __init__(self, region_size: int, query_size: int, size: int) -> None:
        super().__init__()
        self.key = nn.Linear(region_size, size)
        self.query = LoopLinear(query_size, size, bias=False)
        self.score = nn.Linear(size, 1, bias=False)

    def prepare(self, values: Tensor, mask: Tensor) -> Attendable:
        return Attendable(values, self.key(values), mask)

    def forward(self, regions: Attendable, query: Tensor) -> tuple[Tensor, Tensor]:
        """The attended feature [B, region size] and the weights [B, R]."""
        query = self.query(query)[:, None]
        if is_tuned_on_cpu(query):
            # tanh x = 2 sigmoid(2x) - 1, which is three times faster. The -1 cancels in the softmax.
            scores = 2 * (torch.add(2 * query, regions.keys, alpha=2).sigmoid_() @ self.score.weight[0])
        else:
            scores = self.score((regions.keys + query).tanh_())[..., 0]
        weights = scores.masked_fill(~regions.mask, -math.inf).softmax(1)
        return torch.bmm(weights[:, None], regions.values)[:, 0], weights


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
