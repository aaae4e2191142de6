"""Grid regions: a vision encoder's last feature map, averaged over the cells of a coarser grid."""

import math

import torch
from torch import Tensor
from transformers import AutoModel

from paracap.errors import ParacapError
from paracap.hub.model import HubModel
from paracap.text.display import first_line
from paracap.vision.network import Extents, Found, RegionNetwork
from paracap.vision.preprocessing import Preprocessing


class Grid(RegionNetwork):
    """The cells come row by row, from the top left."""

    def __init__(self, files: HubModel, count: int) -> None:
        super().__init__()
        self.name, self.digest, self.revision = files.name, files.digest, files.revision
        self.count, self.side = count, math.isqrt(count)
        if self.side**2 != count:
            raise ParacapError(
                f"{self.name} gives a square grid, which cannot have {count} cells; "
                f"set --regions to {self.side**2} or {(self.side + 1) ** 2}"
            )
        _check_keeps_places(files)
        self.preprocessing = Preprocessing.of(files, keeps_shape=False)
        model = files.load(AutoModel)
        self.encoder = getattr(model, "vision_model", model)  # CLIP and SigLIP also have one for text.

    def forward(self, canvases: Tensor, extents: Extents) -> list[Found]:
        maps = self._feature_maps(canvases)  # [B, H, W, D]
        height, width = maps.shape[1:3]
        if self.side > min(height, width):
            raise ParacapError(
                f"{self.name} sees a photo as {height} × {width} patches, too few for {self.count} cells; "
                f"set --regions to {min(height, width) ** 2} or less"
            )
        rows, columns = (cell_shares(patches, self.side).to(maps) for patches in (height, width))
        cells = torch.einsum("ih,bhwd,jw->bijd", rows, maps, columns).flatten(1, 2)
        return [Found(features, cell_boxes(self.side)) for features in cells]

    def _feature_maps(self, canvases: Tensor) -> Tensor:
        try:
            states = self.encoder(pixel_values=canvases).last_hidden_state
        except (AttributeError, TypeError, ValueError) as error:
            raise ParacapError(
                f"{self.name} is no vision encoder ({first_line(error)}); choose another --extractor"
            ) from error
        if states.ndim == 4:
            has_channels_first = states.shape[2] == states.shape[3]
            return states.permute(0, 2, 3, 1) if has_channels_first else states
        side = math.isqrt(states.shape[1])  # Class and register tokens stand before the patches.
        return states[:, -(side**2) :].unflatten(1, (side, side))


def cell_shares(patches: int, cells: int) -> Tensor:
    """[cells, patches] how much of each cell a patch makes up, along one side. Patches may straddle cells."""
    return torch.eye(patches).repeat_interleave(cells, 0).unflatten(0, (cells, patches)).mean(1)


def cell_boxes(side: int) -> Tensor:
    """[side², 4] as shares of the photo."""
    corners = torch.cartesian_prod(torch.arange(side), torch.arange(side)).flip(1)
    return torch.cat([corners, corners + 1], 1) / side


def _check_keeps_places(files: HubModel) -> None:
    """A decoder's queries, and the patches that a masked autoencoder shuffles, would pass for a grid."""
    config = files.config
    detects = any(name.endswith("ForObjectDetection") for name in config.architectures or [])
    if detects or getattr(config, "is_encoder_decoder", False) or hasattr(config, "mask_ratio"):
        raise ParacapError(
            f"{files.name} is a {config.model_type} model, whose output is no grid over the photo; "
            "choose a vision encoder, DETR or Faster R-CNN as --extractor"
        )
