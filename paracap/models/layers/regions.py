"""Embedding and pooling an image's regions."""

import torch
from torch import Tensor, nn

from paracap.data.batch import Regions
from paracap.models.layers.linear import Linear


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """[B, H] the mean of `values` [B, R, H] over the real regions."""
    return (values * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def run_means(values: Tensor, lengths: Tensor) -> Tensor:
    """[runs, H] the mean of each run of `values` [N, H], such as a sentence's words."""
    sums = values.new_zeros(len(lengths), values.shape[1])
    return sums.index_add(0, torch.repeat_interleave(lengths), values) / lengths[:, None]


def at_mask(values: Tensor, mask: Tensor) -> Tensor:
    """The inverse of `x[mask]`, with zeros elsewhere."""
    return values.new_zeros(*mask.shape, *values.shape[1:]).index_put((mask,), values)


class RegionEmbedding(nn.Module):
    """Region features at the model's width. LayerNorm makes up for extractors' differing scales."""

    def __init__(self, features: int, size: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            Linear(features, size), nn.LayerNorm(size), nn.ReLU(), nn.Dropout(dropout)
        )

    def forward(self, regions: Regions) -> Tensor:
        """[B, R, size], zero at the padding."""
        return at_mask(self.layers(regions.features[regions.mask]), regions.mask)
