"""The checks that every image's regions pass, whatever their source."""

import math
from collections.abc import Sequence

import numpy as np

from paracap import limits
from paracap.data.records import ImageRegions
from paracap.errors import ParacapError


def check_regions(regions: ImageRegions) -> ImageRegions:
    """The same regions as finite float32 arrays of matching shapes."""
    features, boxes, size, scores = regions
    if np.ndim(features) != 2:
        raise ParacapError(f"the features have shape {np.shape(features)}; they should be regions × values")
    count, dim = np.shape(features)
    check_shape(count, dim)
    if boxes is not None and np.shape(boxes) != (count, 4):
        raise ParacapError(
            f"{count} regions have boxes of shape {np.shape(boxes)}; give each x1, y1, x2 and y2"
        )
    if scores is not None and np.shape(scores) != (count,):
        raise ParacapError(f"{count} regions have scores of shape {np.shape(scores)}; give each one score")
    return ImageRegions(
        _finite(features, "features"),
        None if boxes is None else _finite(boxes, "boxes"),
        None if size is None else _checked_size(*size),
        None if scores is None else _finite(scores, "scores"),
    )


def check_shape(count: int, dim: int = 1) -> None:
    if count < 1 or dim < 1:
        raise ParacapError("the image has no regions; extract it again, or remove it and pass --skip-missing")
    if count > limits.REGIONS:
        raise ParacapError(
            f"{count:,} regions are over the limit of {limits.REGIONS:,}; keep the best of them"
        )
    if dim > limits.FEATURE_DIM:
        raise ParacapError(f"{dim:,} values a region are over the limit of {limits.FEATURE_DIM:,}; pool them")
    check_array((count, dim), np.dtype(np.float32))


def check_array(shape: Sequence[int], dtype: np.dtype) -> None:
    """What can be told from an array's header, before it is read."""
    if dtype.hasobject:
        raise ParacapError(
            "this holds pickled objects, which could run code; save plain arrays with numpy.savez"
        )
    if dtype.kind not in "fiub":
        raise ParacapError(f"this holds values of type {dtype}; save the features as floating-point numbers")
    if 4 * math.prod(shape) > limits.IMAGE_BYTES:
        raise ParacapError(
            f"an array of shape {tuple(shape)} is over the limit of {limits.IMAGE_BYTES // 2**20} MB "
            "for one image; save one array for each image"
        )


def as_float16(regions: ImageRegions) -> ImageRegions:
    with np.errstate(over="ignore"):
        halved = regions.features.astype(np.float16)
    if not np.isfinite(halved).all():
        largest = np.abs(regions.features).max()
        raise ParacapError(
            f"the value {largest:g} is too large for float16, which ends at 65504; drop --float16"
        )
    return regions._replace(features=halved)


def _finite(values: np.ndarray, what: str) -> np.ndarray:
    with np.errstate(over="ignore"):
        array = np.ascontiguousarray(values, dtype=np.float32)
    if not np.isfinite(array).all():
        first = tuple(np.argwhere(~np.isfinite(array))[0])
        kind = "NaN" if np.isnan(array[first]) else "an infinite value"
        raise ParacapError(f"the {what} of region {first[0] + 1} hold {kind}; extract this image again")
    return array


def _checked_size(width: int, height: int) -> tuple[int, int] | None:
    if width == height == 0:  # What converters write when they do not know.
        return None
    if not (width >= 1 and height >= 1 and width * height <= limits.PIXELS):
        raise ParacapError(
            f"a size of {width:g} × {height:g} is empty or over the limit of {limits.PIXELS:,} pixels; "
            "fix the width and height"
        )
    return int(width), int(height)
