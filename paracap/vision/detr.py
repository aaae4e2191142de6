"""Detected regions from DETR (Carion et al., 2020): its surest boxes, with the backbone pooled over each."""

import torch
from torch import Tensor
from torchvision.ops import box_convert, roi_align
from transformers import DetrForObjectDetection

from paracap.errors import ParacapError
from paracap.hub.model import HubModel
from paracap.vision.boxes import best_boxes
from paracap.vision.network import Extents, Found, RegionNetwork
from paracap.vision.preprocessing import Preprocessing


class Detr(RegionNetwork):
    is_detector = True

    def __init__(self, files: HubModel, count: int) -> None:
        super().__init__()
        self.digest, self.revision, self.count = files.digest, files.revision, count
        if count > files.config.num_queries:
            raise ParacapError(
                f"{files.name} finds {files.config.num_queries} boxes, not {count}; lower --regions"
            )
        self.preprocessing = Preprocessing.of(files, keeps_shape=True)
        # Its convolutions are quicker in this layout.
        self.detector = files.load(DetrForObjectDetection).to(memory_format=torch.channels_last)

    def forward(self, canvases: Tensor, extents: Extents) -> list[Found]:
        is_photo = torch.zeros_like(canvases[:, 0], dtype=torch.long)
        for row, (width, height) in enumerate(extents):
            is_photo[row, :height, :width] = 1
        stages: list[tuple[Tensor, Tensor]] = []  # The detector does not return its backbone's maps.
        with self.detector.model.backbone.register_forward_hook(lambda _, __, maps: stages.extend(maps)):
            detected = self.detector(pixel_values=canvases, pixel_mask=is_photo)
        maps, _ = stages[-1]  # [B, D, H, W]
        stride = canvases.shape[-1] / maps.shape[-1]

        all_scores = detected.logits.softmax(2)[..., :-1].amax(2)  # The last class is "no object".
        all_boxes = box_convert(detected.pred_boxes, "cxcywh", "xyxy").clamp(0, 1)
        found = []
        for feature_map, boxes, scores, extent in zip(maps, all_boxes, all_scores, extents, strict=True):
            best = best_boxes(boxes, scores, self.count)
            on_canvas = boxes[best] * boxes.new_tensor(extent).tile(2)
            pooled = roi_align(feature_map[None], [on_canvas], 1, spatial_scale=1 / stride, aligned=True)
            found.append(Found(pooled.flatten(1), boxes[best], scores[best]))
        return found
