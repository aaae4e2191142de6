"""Reading feature files, shards and folders. The layout is detected from the contents."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paracap.data.feature_source import FILES, are_alike, describe_source, is_from_photos
from paracap.data.features.hdf5 import HDF5_MAGIC, read_hdf5
from paracap.data.features.numpy_files import NPY_MAGIC, read_lmdb, read_numpy
from paracap.data.features.source import Wanted
from paracap.data.features.tsv import read_tsv
from paracap.data.readers.formats.git_lfs import refuse_pointer_at
from paracap.data.readers.formats.opening import ZIP_MAGIC
from paracap.data.readers.formats.paths import PathLike, Paths, all_existing, describe_paths, existing, walk
from paracap.data.records import NamedRegions
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.text.display import printable, quoted

_NUMPY_ENDINGS = (".npz", ".npy")
# Bottom-up's shards are named like "train.tsv.0".
_TSV_NAME = re.compile(r".*\.tsv(?:[._-]?\d+)?(?:\.gz)?", re.IGNORECASE)
_OTHER_ENDINGS = (".h5", ".hdf5", ".hdf", ".lmdb", ".mdb")
_LMDB_MAGIC = b"\xde\xc0\xef\xbe"
_PICKLE_ENDINGS = (".pkl", ".pickle", ".pt", ".pth")
# In a folder, an `.npz` is one image's unless its name says that it is a part of a set.
_SHARD_NAME = re.compile(r"(?:.*[_-])?(?:shard|part|chunk|features|feats|train|val|test)[_-]?\d{0,5}\.npz")
_COMPANION = re.compile(r"(.*)_(?:box|fc)(\.lmdb)?")


class FeatureFiles:
    """Files, shards or folders in any known layout, or another store, as a `RegionSource`."""

    resume_key = None  # Reading again is about as quick as checking what is already in.

    def __init__(self, paths: Paths, image_list: PathLike | None = None) -> None:
        self.paths = all_existing(paths)
        self._image_list = None if image_list is None else existing(image_list)
        if not self.paths:
            raise ParacapError("no features were named; pass a file or folder with --features")

    def __str__(self) -> str:
        return describe_paths(self.paths)

    @property
    def description(self) -> dict[str, Any]:
        # Names without folders: this travels into checkpoints, which are shared.
        imported = {"kind": FILES, "names": [path.absolute().name for path in self.paths[:10]]}
        first, *others = [
            Store(path).feature_source if Store.is_store(path) else imported for path in self.paths
        ]
        for path, other in zip(self.paths[1:], others, strict=True):
            if not are_alike(first, other):
                raise ParacapError(
                    f"{self.paths[0]} has features from {describe_source(first)}, but {path} from "
                    f"{describe_source(other)}; join only those of one extractor"
                )
        return first if is_from_photos(first) or not others else imported

    def read(self, wanted: Wanted) -> Iterator[NamedRegions]:
        for path in self.paths:
            if _is_companion(path) and len(self.paths) > 1:
                continue
            if Store.is_store(path):
                yield from _read_store(Store(path), wanted)
            elif path.is_dir():
                yield from self._read_folder(path, wanted)
            else:
                # A shell pattern such as */*.npz gives files that only their folders tell apart.
                name = path.name if len(self.paths) == 1 else path.as_posix()
                yield from self._read_file(path, name, wanted)

    def _read_folder(self, folder: Path, wanted: Wanted) -> Iterator[NamedRegions]:
        files = [file for file in walk(folder) if _holds_regions(file)]
        if not files:
            raise ParacapError(f"{folder} holds no features; expected .tsv, .npz, .npy, HDF5 or LMDB files")
        for file in files:
            name = file.relative_to(folder).as_posix()
            if file.suffix.lower() in _NUMPY_ENDINGS:
                yield from read_numpy(file, name, wanted, may_hold_many=bool(_SHARD_NAME.match(file.name)))
            else:
                yield from self._read_file(file, name, wanted)

    def _read_file(self, file: Path, name: str, wanted: Wanted) -> Iterator[NamedRegions]:
        head, ending = refuse_pointer_at(file), file.suffix.lower()  # A pipe has no head, and must be a TSV.
        if ending in _PICKLE_ENDINGS or re.match(rb"\x80[\x02-\x05]", head):
            raise ParacapError(
                f"{printable(file)} is a pickle, which could run code; save it with numpy.savez"
            )
        if head.startswith((ZIP_MAGIC, NPY_MAGIC)) or ending in _NUMPY_ENDINGS:
            return read_numpy(file, name, wanted, may_hold_many=True)
        if head.startswith(HDF5_MAGIC) or ending in (".h5", ".hdf5"):
            return read_hdf5(file, wanted, self._image_list)
        if _LMDB_MAGIC in head:
            return read_lmdb(file, wanted)
        return read_tsv(file, wanted)


def read_features(paths: Paths, *, image_list: PathLike | None = None) -> Iterator[NamedRegions]:
    """Stream every image of these files or folders. `canonical_ids` turns the names into ids."""
    return FeatureFiles(paths, image_list).read(lambda _: True)


def is_feature_file(path: Path) -> bool:
    """Whether the name is that of a feature file."""
    has_ending = path.suffix.lower() in (*_NUMPY_ENDINGS, *_OTHER_ENDINGS) and path.name != "lock.mdb"
    return has_ending or bool(_TSV_NAME.fullmatch(path.name))


def _read_store(store: Store, wanted: Wanted) -> Iterator[NamedRegions]:
    for ids in store.splits.values():
        for image_id in filter(wanted, ids):
            yield NamedRegions(image_id, store.regions(image_id), f"{store.path}, image {quoted(image_id)}")


def _is_companion(path: Path) -> bool:
    """`X_box` and `X_fc` beside `X_att` hold boxes and pooled features, not regions."""
    found = _COMPANION.fullmatch(path.name)
    return bool(found and any(path.with_name(f"{found[1]}_att{ending}").exists() for ending in ("", ".lmdb")))


def _holds_regions(file: Path) -> bool:
    is_store = file.name == "data.mdb" and Store.is_store(file.parent)  # Made from this folder earlier.
    return is_feature_file(file) and not (is_store or _is_companion(file) or _is_companion(file.parent))
