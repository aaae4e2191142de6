"""From named arrays to regions. Used for NumPy files, LMDB values and HDF5 groups."""

from collections.abc import Callable, Mapping

import numpy as np

from paracap.data.features.checks import check_regions
from paracap.data.records import ImageRegions
from paracap.errors import ParacapError
from paracap.text.display import listed

FEATURE_KEYS = ("features", "feat", "feats", "feature", "att_feat", "x", "z", "arr_0")
BOX_KEYS = ("boxes", "bbox", "bboxes", "box")
SCORE_KEYS = ("scores", "objects_conf", "cls_prob")
_COUNT_KEYS = ("num_bbox", "num_boxes")
_WIDTH_KEYS = ("image_w", "img_w", "image_width", "width")
_HEIGHT_KEYS = ("image_h", "img_h", "image_height", "height")


def regions_from_arrays(keys: Mapping[str, str], load: Callable[[str], np.ndarray]) -> ImageRegions:
    """`keys` maps each array's role to its name. Others are not loaded, so a pickled extra does no harm."""

    def first(choices: tuple[str, ...]) -> str | None:
        return next((keys[key] for key in choices if key in keys), None)

    def number(choices: tuple[str, ...]) -> int:
        key = first(choices)
        values = load(key).ravel() if key else np.zeros(1)
        if values.size != 1 or not np.isfinite(values[0]):
            raise ParacapError(f"{key!r} should be one number; save it again")
        return round(float(values[0]))

    feature_key, box_key, score_key = first(FEATURE_KEYS), first(BOX_KEYS), first(SCORE_KEYS)
    if feature_key is None:
        raise ParacapError(f"none of the arrays {listed(keys)} is known as features; save them as 'features'")
    features = load(feature_key)
    boxes = box_rows(load(box_key)) if box_key else None
    scores = _confidences(load(score_key)) if score_key else None
    count = number(_COUNT_KEYS)
    if feature_key == keys.get("x") and _is_transposed(features, count if boxes is None else len(boxes)):
        features = features.T
    features = _feature_rows(features)
    if count > len(features):
        raise ParacapError(
            f"it counts {count} regions, but holds features for {len(features)}; extract it again"
        )
    if count > 0:  # The rest is padding.
        features = features[:count]
        boxes, scores = (None if extra is None else extra[:count] for extra in (boxes, scores))
    return check_regions(ImageRegions(features, boxes, (number(_WIDTH_KEYS), number(_HEIGHT_KEYS)), scores))


def box_rows(boxes: np.ndarray) -> np.ndarray:
    return np.atleast_2d(boxes[0] if boxes.ndim == 3 and len(boxes) == 1 else boxes)


def _is_transposed(x: np.ndarray, count: int) -> bool:
    """`x` is values × regions, unless the number of regions shows otherwise."""
    return x.ndim == 2 and not (x.shape[0] == count != x.shape[1])


def _feature_rows(features: np.ndarray) -> np.ndarray:
    """One vector is one region, and each cell of a grid is one."""
    if features.ndim == 4 and len(features) == 1:
        features = features[0]
    if features.ndim == 3 and features.size:
        channels, height, width = features.shape
        if height == width < channels:  # PyTorch's order.
            features = features.transpose(1, 2, 0)
        return features.reshape(-1, features.shape[-1])
    return features[None] if features.ndim == 1 else features


def _confidences(scores: np.ndarray) -> np.ndarray:
    """From class probabilities, that of the likeliest class after the background, which comes first."""
    return scores[:, 1:].max(axis=1) if scores.ndim == 2 and scores.shape[1] > 1 else scores.ravel()
