"""What the grid encoder and the detectors have in common."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import torch
from PIL import Image
from torch import Tensor, nn

from paracap.vision.preprocessing import Preprocessing

Extents = Sequence[tuple[int, int]]
"""The width and height that each photo of a batch takes up on its canvas."""


class Found(NamedTuple):
    """The R regions of one photo."""

    features: Tensor  # [R, D]
    boxes: Tensor  # [R, 4] x1, y1, x2, y2 as shares of the photo
    scores: Tensor | None = None  # [R]


class RegionNetwork(nn.Module):
    """Finds `count` regions in each photo, whatever else is in its batch."""

    count: int
    preprocessing: Preprocessing  # as the weights were trained
    is_detector = False
    has_fixed_shape = True  # whether canvases can be stacked
    notes: Mapping[str, bool] = MappingProxyType({})  # what a store must record to choose this network again
    digest: str  # of the weights' files
    revision: str | None = None  # the commit of a model from the hub

    def tune(self, dtype: torch.dtype) -> None:
        """Called once, on the device that it will run on, with the precision of its products."""

    def canvas(self, photo: Image.Image, preprocessing: Preprocessing) -> Tensor:
        return preprocessing.canvas(photo)

    def forward(self, canvases: Tensor, extents: Extents) -> list[Found]:
        """`canvases` is [B, 3, side, side]."""
        raise NotImplementedError
