"""`.npz` and `.npy` files, and ImageCaptioning.pytorch's LMDB of them."""

import io
import re
import tokenize
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import lmdb
import numpy as np
from numpy.lib import format as npy

from paracap.data.features.arrays import BOX_KEYS, FEATURE_KEYS, box_rows, regions_from_arrays
from paracap.data.features.checks import check_array, check_regions
from paracap.data.features.source import Wanted
from paracap.data.readers.formats.git_lfs import HEAD_BYTES, refuse_pointer
from paracap.data.readers.formats.opening import ZIP_MAGIC, reporting_damage
from paracap.data.records import ImageRegions, NamedRegions
from paracap.data.store.lmdb_handles import open_handle
from paracap.errors import ParacapError, located
from paracap.text.display import printable, quoted

NPY_MAGIC = npy.MAGIC_PREFIX
_ATTENTION_FOLDER = re.compile(r"(.*)_att(\.lmdb)?")


class _Arrays:
    """The arrays of an `.npz` by key; that of an `.npy` is `arr_0`. Each is checked before it is read."""

    def __init__(self, file: IO[bytes]) -> None:
        magic = file.read(HEAD_BYTES)
        refuse_pointer(magic)
        if not magic.startswith((ZIP_MAGIC, NPY_MAGIC)):
            raise ParacapError(
                "this is not a NumPy array, and pickles are never loaded; save it with numpy.savez"
            )
        self._file = file
        with reporting_damage("this", "archive"):
            self._archive = zipfile.ZipFile(file) if magic.startswith(ZIP_MAGIC) else None
        members = self._archive.namelist() if self._archive else ["arr_0.npy"]
        self.keys = [member.removesuffix(".npy") for member in members if member.endswith(".npy")]
        if not self.keys:
            raise ParacapError("this archive holds no arrays; unpack it and name the folder")

    def load(self, key: str) -> np.ndarray:
        with reporting_damage("this", "array", SyntaxError, tokenize.TokenError):
            stream = self._archive.open(f"{key}.npy") if self._archive else self._file
            stream.seek(0)
            is_v1 = npy.read_magic(stream) == (1, 0)
            shape, _, dtype = (npy.read_array_header_1_0 if is_v1 else npy.read_array_header_2_0)(stream)
            check_array(shape, dtype)
            stream.seek(0)
            return npy.read_array(stream, allow_pickle=False)

    def regions(self) -> ImageRegions:
        return regions_from_arrays({key: key for key in self.keys}, self.load)

    def boxes(self) -> np.ndarray:
        return box_rows(self.load(next((key for key in BOX_KEYS if key in self.keys), self.keys[0])))


def read_numpy(path: Path, name: str, wanted: Wanted, may_hold_many: bool) -> Iterator[NamedRegions]:
    """One image, called `name`; or, where no key is a known one, an array for each id."""
    place = printable(path)
    with located(place):
        # A folder may hold far more files than are needed, so those are not even opened.
        if not may_hold_many and not wanted(name):
            return
        with path.open("rb") as file:
            arrays = _Arrays(file)
            if may_hold_many and not set(arrays.keys) & {*FEATURE_KEYS, *BOX_KEYS}:
                for key in filter(wanted, arrays.keys):
                    with located(f"array {quoted(key)}"):
                        regions = regions_from_arrays({"features": key}, arrays.load)
                    yield NamedRegions(key, regions, f"{place}, array {quoted(key)}")
            elif may_hold_many and {"ids", "image_ids"} & set(arrays.keys):
                raise ParacapError("this stacks many images; save one array for each id, or use HDF5")
            elif not may_hold_many or wanted(name):
                boxes_of = _box_reader(path.parent)
                yield NamedRegions(name, _with_boxes(arrays.regions(), boxes_of(path.stem)), place)


def read_lmdb(file: Path, wanted: Wanted) -> Iterator[NamedRegions]:
    handle = open_handle(file)
    boxes_of = _box_reader(file.parent if file.name == "data.mdb" else file)
    with reporting_damage(printable(file), "LMDB", lmdb.Error), handle.environment.begin(buffers=True) as txn:
        for key, value in txn.cursor():
            name = bytes(key).decode(errors="replace")
            place = f"{printable(file)}, key {quoted(name)}"
            with located(place):
                if name.startswith("__") or not wanted(name):  # Keys like `__keys__` hold pickles.
                    continue
                regions = _with_boxes(_Arrays(io.BytesIO(value)).regions(), boxes_of(name))
            yield NamedRegions(name, regions, place)


def _with_boxes(regions: ImageRegions, box_data: bytes | None) -> ImageRegions:
    if box_data is None or regions.boxes is not None:
        return regions
    with located("its box file"):
        return check_regions(regions._replace(boxes=_Arrays(io.BytesIO(box_data)).boxes()))


def _box_reader(attention: Path) -> Callable[[str], bytes | None]:
    """From an image's name to its bytes in `X_box`, the folder or LMDB beside `X_att`."""
    attention = attention.absolute()
    found = _ATTENTION_FOLDER.fullmatch(attention.name)
    homes = [attention.with_name(f"{found[1]}_box{ending}") for ending in ("", ".lmdb")] if found else []
    home = next((home for home in homes if home.exists()), None)
    if home is None:
        return lambda _: None
    file = home / "data.mdb" if home.is_dir() else home
    handle = open_handle(file) if file.is_file() else None

    def boxes_of(name: str) -> bytes | None:
        if handle is None:
            files = [home / f"{name}{ending}" for ending in (".npy", ".npz")]
            return next((file.read_bytes() for file in files if file.is_file()), None)
        with handle.environment.begin() as transaction:
            return transaction.get(name.encode())

    return boxes_of
