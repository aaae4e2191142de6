"""From a photo to a network's input, by numbers that a store and a checkpoint keep."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from paracap.errors import ParacapError
from paracap.vision.photos import fitted_size

if TYPE_CHECKING:
    from paracap.hub.model import HubModel


@dataclass(frozen=True)
class Preprocessing:
    """The whole photo goes onto a square canvas. Nothing is cropped, since a paragraph is about all of it."""

    side: int
    keeps_shape: bool  # fit the longer side and pad, rather than stretch
    mean: Sequence[float]
    std: Sequence[float]

    @classmethod
    def of(cls, files: "HubModel", keeps_shape: bool) -> "Preprocessing":
        """Processors spell their settings in many ways, so these are read off plain colours."""
        colours = [Image.new("RGB", (64, 64), colour) for colour in ("black", "white", "red")]
        processor = files.load_image_processor()
        with files.loading():
            pixels = processor(colours, return_tensors="pt")["pixel_values"].double()
        side = pixels.shape[-1]
        if pixels.shape == (3, 3, side, side):
            black, white, red = pixels[..., side // 2, side // 2]
            if torch.allclose(red, torch.cat([white[:1], black[1:]]), atol=1e-4):
                std = 1 / (white - black)
                return cls(side, keeps_shape, _rounded(-black * std), _rounded(std))
        raise ParacapError(f"{files.name} does not take square RGB pictures; choose another --extractor")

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


def _rounded(values: torch.Tensor) -> list[float]:
    """Coarse enough to be the same with every version of the processor."""
    return [round(value, 4) + 0.0 for value in values.tolist()]
