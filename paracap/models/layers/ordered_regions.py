"""CAE-LSTM's region map V: at most M embedded regions, in an order that the convolution can rely on."""

from typing import Literal

import torch
from torch import Tensor, nn

from paracap.data.batch import Regions
from paracap.models.layers.regions import at_mask

RegionOrder = Literal["score", "given", "random"]


class OrderedRegions(nn.Module):
    """A linear layer, BatchNorm over the real regions, and ReLU. The paper does not place its BatchNorm."""

    shuffle: Tensor

    def __init__(self, features: int, size: int, count: int, order: RegionOrder) -> None:
        super().__init__()
        self.count = count
        self.order = order
        self.linear = nn.Linear(features, size, bias=False)
        self.norm = nn.BatchNorm1d(size)
        self.register_buffer("shuffle", torch.randperm(count, generator=torch.Generator().manual_seed(0)))

    def forward(self, regions: Regions) -> tuple[Tensor, Tensor, Tensor]:
        """The embedded regions [B, at most M, D₁], their mask, and each given region's place [B, R]."""
        order = self._ranks(regions).masked_fill(~regions.mask, torch.inf).argsort(stable=True)
        kept = order[:, : self.count]
        mask = regions.mask.gather(1, kept)
        rows = torch.arange(len(kept), device=kept.device)[:, None].expand_as(kept)
        projected = self.linear(regions.features[rows[mask], kept[mask]])
        # BatchNorm refuses to train on a single value; twice the same has the same statistics.
        normalised = self.norm(projected.expand(2, -1))[:1] if len(projected) == 1 else self.norm(projected)
        return at_mask(normalised.relu(), mask), mask, order.argsort()

    @staticmethod
    def in_given_order(weights: Tensor, places: Tensor) -> Tensor:
        """[B, R] attention over the kept regions, put back in the image's own order."""
        return nn.functional.pad(weights, (0, places.shape[1] - weights.shape[1])).gather(1, places)

    def _ranks(self, regions: Regions) -> Tensor:
        if self.order == "score":
            return -regions.scores.float()
        ranks = torch.arange(regions.mask.shape[1], device=regions.mask.device)
        if self.order == "random":
            ranks = torch.cat([self.shuffle, ranks[self.count :]])[: len(ranks)]
        return ranks.float().expand_as(regions.mask)
