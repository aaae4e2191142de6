"""From a photo to a network's input, by numbers that a store and a checkpoint keep."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from paracap.vision.photos import fitted_size


@dataclass(frozen=True)
class Preprocessing:
    """The whole photo goes onto a square canvas. Nothing is cropped, since a paragraph is about all of it."""

    side: int
    keeps_shape: bool  # fit the longer side and pad, rather than stretch
    mean: Sequence[float]
    std: Sequence[float]

    def extent(self, width: int, height: int) -> tuple[int, int]:
        """The width and height that a photo takes up, from the canvas's top left corner."""
        return fitted_size(width, height, self.side) if self.keeps_shape else (self.side, self.side)

    def canvas(self, photo: Image.Image) -> Tensor:
        """[3, side, side], zero beyond the photo."""
        width, height = self.extent(*photo.size)
        pixels = np.asarray(photo.resize((width, height), Image.Resampling.BICUBIC)) / 255
        canvas = np.zeros((3, self.side, self.side), np.float32)
        canvas[:, :height, :width] = ((pixels - self.mean) / self.std).transpose(2, 0, 1)
        return torch.from_numpy(canvas)
