"""The objects in a photo, by DETR (Carion et al., 2020)."""

from typing import NamedTuple

import torch
from PIL import Image

from paracap.data.readers.formats.paths import PathLike
from paracap.errors import ParacapError
from paracap.hub.download import needing_the_extra
from paracap.vision.devices import Device, choose_device, uses_bfloat16
from paracap.vision.photos import fitted_size

_SIDE, _STRIDE = 640, 32  # It was trained at up to 1,333 pixels, which would take longer than the writing.


class Box(NamedTuple):
    score: float
    area: float  # its share of the photo
    across: float = 0.5  # its centre, from 0 at the left edge to 1


class Sightings(NamedTuple):
    """Of one class."""

    score: float  # the highest that any box gives it
    boxes: list[Box]  # those that are likelier than not


class Detector:
    def __init__(self, name: PathLike, device: Device = None, bfloat16: bool | None = None) -> None:
        self.device = choose_device(device)
        self.bfloat16 = uses_bfloat16(bfloat16, self.device)
        with needing_the_extra("the detector"):
            from transformers import DetrForObjectDetection

            from paracap.hub.model import HubModel

            self.files = HubModel(name)
            if (kind := self.files.config.model_type) != "detr":
                raise ParacapError(f"{self.files.name} is a {kind} model; name a DETR")
            self._processor = self.files.load_image_processor()
            model = self.files.load(DetrForObjectDetection)
        self._model = model.to(self.device, memory_format=torch.channels_last)

    @torch.inference_mode()
    def __call__(self, photo: Image.Image) -> dict[str, Sightings]:
        """For every class that it knows."""
        fitted = photo.resize([max(side, _STRIDE) for side in fitted_size(*photo.size, _SIDE)])
        pixels = self._processor(fitted, do_resize=False, return_tensors="pt").pixel_values
        with torch.autocast(self.device.type, torch.bfloat16, self.bfloat16):
            found = self._model(pixels.to(self.device, memory_format=torch.channels_last))
        scores = found.logits[0].float().softmax(1).T.tolist()
        places = [(width * height, x) for x, _, width, height in found.pred_boxes[0].tolist()]
        return {
            name: Sightings(
                max(scores[label]),
                [
                    Box(score, *place)
                    for score, place in zip(scores[label], places, strict=True)
                    if score > 0.5
                ],
            )
            for label, name in self.files.config.id2label.items()
            if name != "N/A"
        }
