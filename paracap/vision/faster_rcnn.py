"""Detected regions from torchvision's Faster R-CNN (Ren et al., 2015), with its box head's features."""

from pathlib import Path

import torch
from torch import Tensor
from torchvision import models
from torchvision.models.detection.image_list import ImageList

from paracap.errors import ParacapError
from paracap.hub.digest import digest_of
from paracap.text.display import first_line, quoted
from paracap.vision.boxes import best_boxes
from paracap.vision.network import Extents, Found, RegionNetwork
from paracap.vision.preprocessing import Preprocessing

_PROPOSALS = 300


class FasterRcnn(RegionNetwork):
    is_detector = True

    def __init__(self, name: str, count: int) -> None:
        super().__init__()
        known = models.list_models(include="fasterrcnn*")
        if name not in known:
            raise ParacapError(f"torchvision has no {quoted(name)}; choose one of {', '.join(known)}")
        if count > _PROPOSALS:
            raise ParacapError(f"{name} finds {_PROPOSALS} boxes, not {count}; lower --regions")
        weights, file = models.get_model_weights(name).DEFAULT, weights_file(name)
        try:
            # torchvision would unpickle anything; this fetches the file, and passes only plain tensors.
            weights.get_state_dict(check_hash=True, weights_only=True)
            self.detector = models.get_model(
                name, weights=weights, rpn_post_nms_top_n_test=_PROPOSALS, rpn_score_thresh=0.0
            )
        except Exception as error:  # torch raises many kinds for a failed download or a damaged file.
            raise ParacapError(
                f"the weights of {name} cannot be loaded ({first_line(error)}); save {weights.url} as {file}"
            ) from error
        self.digest, self.count = digest_of([file]), count
        own = self.detector.transform
        self.preprocessing = Preprocessing(own.min_size[-1], True, own.image_mean, own.image_std)

    def forward(self, canvases: Tensor, extents: Extents) -> list[Found]:
        shapes = [(height, width) for width, height in extents]
        pyramid = self.detector.backbone(canvases)
        proposals, _ = self.detector.rpn(ImageList(canvases, shapes), pyramid)
        return [
            self._classify({level: maps[row, None] for level, maps in pyramid.items()}, boxes, extent)
            for row, (boxes, extent) in enumerate(zip(proposals, extents, strict=True))
        ]

    def _classify(self, pyramid: dict[str, Tensor], proposals: Tensor, extent: tuple[int, int]) -> Found:
        heads, side = self.detector.roi_heads, self.preprocessing.side
        # The pooler keeps the strides that it infers from the first shape, so it is given the canvas's.
        features = heads.box_head(heads.box_roi_pool(pyramid, [proposals], [(side, side)]))
        logits, corrections = heads.box_predictor(features)
        scores, classes = logits.softmax(1)[:, 1:].max(1)  # The first class is the background.
        by_class = heads.box_coder.decode(corrections, [proposals])[:, 1:]  # [proposals, classes, 4]
        boxes = by_class.take_along_dim(classes[:, None, None], 1)[:, 0]
        boxes = (boxes / boxes.new_tensor(extent).tile(2)).clamp(0, 1)
        best = best_boxes(boxes, scores, self.count)
        return Found(features[best], boxes[best], scores[best])


def weights_file(name: str) -> Path:
    """Where torch keeps the model's COCO weights."""
    url = models.get_model_weights(name).DEFAULT.url
    return Path(torch.hub.get_dir(), "checkpoints", url.rpartition("/")[2])
