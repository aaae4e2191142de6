"""Choosing a detector's best boxes."""

import torch
from torch import Tensor
from torchvision.ops import nms

_SAME_OBJECT_IOU = 0.7


def best_boxes(boxes: Tensor, scores: Tensor, count: int) -> Tensor:
    """The places of `count` boxes, surest first. Near copies of a surer box only fill up what is left."""
    is_distinct = torch.zeros_like(scores)
    is_distinct[nms(boxes, scores, _SAME_OBJECT_IOU)] = 1
    chosen = (scores + is_distinct).argsort(descending=True, stable=True)[:count]
    return chosen[scores[chosen].argsort(descending=True, stable=True)]
