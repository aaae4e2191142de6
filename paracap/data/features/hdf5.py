"""HDF5 files: a dataset or group for each image, or DenseCap's one stack of them all."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from paracap import limits
from paracap.data.features.arrays import BOX_KEYS, FEATURE_KEYS, SCORE_KEYS, regions_from_arrays
from paracap.data.features.checks import check_array, check_regions
from paracap.data.features.source import Wanted
from paracap.data.readers.formats.opening import import_parser, reporting_damage
from paracap.data.readers.formats.text_files import read_contents
from paracap.data.readers.ids import id_as_text
from paracap.data.records import ImageRegions, NamedRegions
from paracap.errors import ParacapError, located
from paracap.text.display import counted, printable, quoted

HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
_ID_KEYS = ("ids", "image_ids", "image_id")
_CHUNK_CACHE_BYTES = 64 * 2**20  # A compressed chunk may span many images, and should be unpacked once.


def read_hdf5(path: Path, wanted: Wanted, image_list: Path | None) -> Iterator[NamedRegions]:
    name = printable(path)
    h5py = import_parser("h5py", name, "HDF5")
    with (
        reporting_damage(name, "HDF5 file", KeyError),
        h5py.File(path, "r", locking=False, rdcc_nbytes=_CHUNK_CACHE_BYTES) as file,
    ):
        stack = next((file[key] for key in FEATURE_KEYS if isinstance(file.get(key), h5py.Dataset)), None)
        if stack is not None:
            yield from _read_stack(file, stack, path, wanted, image_list)
        else:
            yield from _read_by_id(file, name, wanted)


def _read_by_id(file: Any, name: str, wanted: Wanted) -> Iterator[NamedRegions]:
    def load(path: str) -> np.ndarray:
        dataset = file[path]
        check_array(dataset.shape or (), dataset.dtype)
        return np.asarray(dataset[()])

    for image, datasets in _datasets_by_image(file).items():
        place = f"{name}, dataset {quoted(image)}"
        with located(place):
            if not wanted(image):
                continue
            regions = regions_from_arrays(datasets, load)
        yield NamedRegions(image, regions, place)


def _datasets_by_image(file: Any) -> dict[str, dict[str, str]]:
    """For each image, where its arrays are: `<id>`, `<id>_features`, `<id>/features` or `features/<id>`."""
    roles = ("features", "feats", "feat", *BOX_KEYS, *SCORE_KEYS)
    images: dict[str, dict[str, str]] = defaultdict(dict)
    paths: list[str] = []
    file.visititems(lambda path, node: paths.append(path) if hasattr(node, "dtype") else None)
    described = {path.rpartition("/")[0] for path in paths if path.rpartition("/")[2] in FEATURE_KEYS}
    suffixed = {path.removesuffix("_features") for path in paths if path.endswith("_features")}
    for path in paths:
        group, _, last = path.rpartition("/")
        if group in described:
            images[group][last] = path
        elif group in roles:
            images[last][group] = path
        elif role := next((role for role in roles if path.endswith(f"_{role}")), None):
            images[path.removesuffix(f"_{role}")][role] = path
        elif path.rpartition("_")[0] not in suffixed:  # Otherwise an extra, such as `<id>_grids`.
            images[path]["features"] = path
    return images


def _read_stack(
    file: Any, stack: Any, path: Path, wanted: Wanted, image_list: Path | None
) -> Iterator[NamedRegions]:
    boxes = file.get("boxes")
    # Only DenseCap, known by its dataset's name, gives a box as x, y, width and height.
    has_extents = stack.name == "/feats"
    with located(printable(path)):
        if stack.ndim != 3 or (boxes is not None and getattr(boxes, "shape", None) != (*stack.shape[:2], 4)):
            raise ParacapError(
                f"{stack.name} should be images × regions × values, and /boxes images × regions × 4"
            )
        check_array(stack.shape[1:], stack.dtype)
        own = None if image_list else next((file[key] for key in _ID_KEYS if key in file), None)
        if (rows := max(len(stack), getattr(own, "size", None) or 0)) > limits.ROWS:
            raise ParacapError(f"it declares {rows:,} images, over the limit of {limits.ROWS:,}; split it up")
        listing = image_list or path.with_suffix(".txt")
        names = _listed_names(listing, len(stack)) if own is None else _own_names(own)
        if len(names) != len(stack):
            raise ParacapError(
                f"{listing if own is None else own.name} lists {counted(len(names), 'image')}, "
                f"but {stack.name} has {len(stack):,} rows; give one id for each row"
            )
    for row, image in enumerate(names):
        place = f"{printable(path)}, row {row + 1}"
        with located(f"{place}, image {quoted(image)}"):
            if not wanted(image):
                continue
            corners = None if boxes is None else boxes[row].astype(np.float32)
            if corners is not None and has_extents:
                corners[:, 2:] += corners[:, :2]
            regions = check_regions(ImageRegions(stack[row], corners))
        yield NamedRegions(image, regions, place)


def _own_names(ids: Any) -> list[str]:
    if not getattr(ids, "size", None) or ids.nbytes > limits.IMAGE_BYTES:
        raise ParacapError(f"{ids.name} is empty or too large to be the ids; list them with --image-list")
    return [id_as_text(os.fsdecode(name) if isinstance(name, bytes) else name) for name in np.ravel(ids[()])]


def _listed_names(listing: Path, rows: int) -> list[str]:
    if not listing.exists():
        raise ParacapError(
            f"it needs image ids; pass the list of its {rows:,} images with --image-list, "
            f"or save that as {printable(listing.name)} beside it"
        )
    return [line.strip().strip('"') for line in read_contents(listing).text.split("\n") if line.strip()]
