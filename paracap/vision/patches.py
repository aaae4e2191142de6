"""A photo's own pixels as regions, for a model that must see it through its own processor."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from paracap.data.batch import Regions
from paracap.data.records import ImageRegions
from paracap.vision.network import Extents, Found, RegionNetwork
from paracap.vision.photos import MAX_SIDE, shrunk
from paracap.vision.preprocessing import Preprocessing

SIDE = 32
FEATURE_SIZE = SIDE * SIDE * 3
_LEVELS = 256  # a power of two, so that float16 holds every value exactly
_OUTSIDE = -1  # where a patch reaches over the edge


def patches_of(photo: Image.Image) -> ImageRegions:
    """Square patches of RGB values from 0 to 1, row by row."""
    pixels = np.asarray(shrunk(photo, MAX_SIDE), np.float32) / _LEVELS
    height, width = pixels.shape[:2]
    padded = np.pad(pixels, ((0, -height % SIDE), (0, -width % SIDE), (0, 0)), constant_values=_OUTSIDE)
    grid = padded.reshape(len(padded) // SIDE, SIDE, -1, SIDE, 3).swapaxes(1, 2)
    corners = np.indices(grid.shape[:2])[::-1].reshape(2, -1).T * SIDE
    shares = (np.hstack([corners, corners + SIDE]) / np.tile([width, height], 2)).clip(max=1)
    boxes = (shares * np.tile(photo.size, 2)).astype(np.float32)
    return ImageRegions(grid.reshape(-1, FEATURE_SIZE), boxes, photo.size)


def are_patches(regions: Regions) -> bool:
    """A language model may be as wide as a patch, but its visual tokens are no whole numbers of levels."""
    return regions.features.shape[2] == FEATURE_SIZE and not (regions.features[0, 0] * _LEVELS).frac().any()


def photos_of(regions: Regions) -> list[Image.Image]:
    """The inverse of `patches_of`, for a batch."""
    photos = []
    for features, mask, boxes in zip(regions.features, regions.mask, regions.boxes, strict=True):
        columns = int((boxes[mask, 1] == 0).sum())
        padded = features[mask].view(-1, columns, SIDE, SIDE, 3).transpose(1, 2).flatten(2, 3).flatten(0, 1)
        inside = padded[padded[:, 0, 0] != _OUTSIDE][:, padded[0, :, 0] != _OUTSIDE]
        photos.append(Image.fromarray((inside * _LEVELS).byte().cpu().numpy()))
    return photos


class Patches(RegionNetwork):
    """It has no weights. The store still names the model that it is meant for."""

    count = (MAX_SIDE // SIDE) ** 2  # at most
    preprocessing = Preprocessing(MAX_SIDE, True, [0.0] * 3, [1.0] * 3)
    has_fixed_shape = False

    def __init__(self, digest: str, revision: str | None) -> None:
        super().__init__()
        self.digest, self.revision, self.notes = digest, revision, {"patches": True}

    def canvas(self, photo: Image.Image, preprocessing: Preprocessing) -> Tensor:
        """[R, D + 4] each patch with its box."""
        regions = Regions.stack([patches_of(photo)])
        return torch.cat([regions.features[0], regions.boxes[0]], 1)

    def forward(self, canvases: Tensor, extents: Extents) -> list[Found]:
        return [Found(*one.split(FEATURE_SIZE, 1)) for one in canvases]
