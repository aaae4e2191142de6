"""What architectures are built from."""

from paracap.models.layers.common import RegionEmbedding, masked_mean

__all__ = ["RegionEmbedding", "masked_mean"]
