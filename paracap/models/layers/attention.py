"""Additive attention (Bahdanau et al., 2015) over the regions."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from paracap.models.kernels.switch import is_tuned_on_cpu
from paracap.models.layers.linear import Linear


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
        self.query = Linear(query_size, size, bias=False)
        self.score = nn.Linear(size, 1, bias=False)

    def prepare(self, values: Tensor, mask: Tensor) -> Attendable:
        return Attendable(values, self.key(values), mask)

    def forward(
        self, regions: Attendable, query: Tensor, prior: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The attended feature [B, region size] and the weights [B, R], which `prior` multiplies."""
        query = self.query(query)[:, None]
        if is_tuned_on_cpu(query):
            # tanh x = 2 sigmoid(2x) - 1, which is three times faster. The -1 cancels in the softmax.
            scores = 2 * (torch.add(2 * query, regions.keys, alpha=2).sigmoid_() @ self.score.weight[0])
        else:
            scores = self.score((regions.keys + query).tanh_())[..., 0]
        if prior is not None:
            scores = scores + (prior.float() + 1e-9).log().to(scores.dtype)
        weights = scores.masked_fill(~regions.mask, -math.inf).softmax(1)
        return torch.bmm(weights[:, None], regions.values)[:, 0], weights

    def for_tokens(self, regions: Attendable, queries: Tensor, images: Tensor) -> Tensor:
        """[n, region size] for many queries an image, over its real regions only. `images` [n] says whose."""
        width = regions.mask.shape[1]
        tokens, own = regions.mask[images].nonzero().unbind(1)
        places = images[tokens] * width + own
        summed = regions.keys.flatten(0, 1).index_select(0, places) + self.query(queries).index_select(
            0, tokens
        )
        scores = self.score(summed.tanh_())[:, 0]
        weights = (
            scores.new_full((len(queries), width), -math.inf).index_put((tokens, own), scores).softmax(1)
        )
        # One product with all images' regions is quicker than a copy of its own for each query.
        spread = weights.new_zeros(len(queries), regions.mask.numel())
        return spread.index_put((tokens, places), weights[tokens, own]) @ regions.values.flatten(0, 1)
