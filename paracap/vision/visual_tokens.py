"""A vision-language model's visual tokens as regions: the output of its vision tower and connector."""

import math

import torch
from PIL import Image
from torch import Tensor

from paracap.errors import ParacapError
from paracap.hub.vision_language import VisionLanguageModel
from paracap.vision.grid import cell_boxes
from paracap.vision.network import Extents, Found, RegionNetwork
from paracap.vision.preprocessing import Preprocessing
from paracap.vision.tuned_tower import tune


class VisualTokens(RegionNetwork):
    """The photo is one tile, and its tokens come row by row."""

    def __init__(self, files: VisionLanguageModel, count: int | None) -> None:
        super().__init__()
        self.files, self.count = files, files.prompt_ids("").count(files.config.image_token_id)
        if count not in (None, self.count):
            raise ParacapError(f"{files.name} gives {self.count} regions, not {count}; leave out --regions")
        self.digest, self.revision = files.digest, files.revision
        settings = files.processor.image_processor
        side = files.pixels(Image.new("RGB", (64, 64))).shape[-1]
        self.preprocessing = Preprocessing(side, False, list(settings.image_mean), list(settings.image_std))
        self.model, self.notes = files.vision_half(), {"uncropped": True} if files.uncropping else {}

    def tune(self, dtype: torch.dtype) -> None:
        tune(self.model, dtype)

    def canvas(self, photo: Image.Image, preprocessing: Preprocessing) -> Tensor:
        """The language model must get the very tokens that it was trained on."""
        return self.files.pixels(photo)

    def forward(self, canvases: Tensor, extents: Extents) -> list[Found]:
        tokens = self.model.get_image_features(canvases).pooler_output
        boxes = cell_boxes(math.isqrt(self.count))
        # A class token, where the model keeps one, stands in front and for the whole photo.
        boxes = torch.cat([cell_boxes(1).expand(self.count - len(boxes), -1), boxes])
        return [Found(own, boxes) for own in tokens]
