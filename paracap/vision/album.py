"""Finding images' photos by their ids, since neither a store nor predictions keep them."""

import filecmp
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from paracap.data.readers.formats.paths import Paths, all_existing, describe_paths
from paracap.data.readers.ids import IdIndex
from paracap.data.store import Store
from paracap.errors import ParacapError, located
from paracap.metrics.base import MissingImagesError, ScoredImages
from paracap.text.display import counted, listed, printable, quoted
from paracap.vision.source import find_photos


class Album:
    """Photos, or folders of them at any depth, matched with ids by name as in `prepare`.

    `files` has, by id, the photos' names where they are known. If any of those is found, they count instead.
    """

    def __init__(
        self, paths: Paths, ids: Store | Iterable[str], files: Mapping[str, str] | None = None
    ) -> None:
        self.photos = find_photos(all_existing(paths))
        if isinstance(ids, Store):  # Of all splits, so that train/1.jpg is not taken for test/1.jpg.
            ids = [image for split in ids.splits.values() for image in split]
        self._paths = self._match(files or {}) or self._match({image: image for image in ids})

    def _match(self, names: Mapping[str, str]) -> dict[str, list[Path]]:
        index, paths = IdIndex(names.values()), defaultdict(list)
        for name, path in self.photos if names else ():
            paths[index.find(name)].append(path)
        return {image: paths[name] for image, name in names.items() if name in paths}

    def __contains__(self, image_id: str) -> bool:
        return image_id in self._paths

    def photo_of(self, image_id: str) -> Path:
        """Copies of one file count as one photo. Among different ones, none is guessed."""
        if image_id not in self:
            raise ParacapError("no photo is named after it")
        first, *others = self._paths[image_id]
        for other in others:
            if not (first.exists() and other.exists() and filecmp.cmp(first, other, shallow=False)):
                raise ParacapError(f"it could be {printable(first)} or {printable(other)}; remove one")
        return first


def photos_of(folders: Sequence[Path], images: ScoredImages) -> list[Path]:
    """Each image's, or an error that names those without one."""
    album = Album(folders, images.ids, images.files)
    if missing := [image for image in images.ids if image not in album]:
        raise MissingImagesError(
            f"{describe_paths(folders)} has no photo for {len(missing):,} of the "
            f"{counted(len(images.ids), 'image')} ({listed(missing, 3)}), only others like "
            f"{quoted(album.photos[0].name)}; add them under their ids",
            missing,
        )
    photos = []
    for image in images.ids:
        with located(f"the photo of {quoted(image)}"):
            photos.append(album.photo_of(image))
    return photos


def training_photos(folders: Sequence[Path], store: Store) -> dict[str, Path]:
    """Those that a reward looks at, by id."""
    ids = [*store.split("train"), *store.splits.get("val", ())]
    return dict(zip(ids, photos_of(folders, ScoredImages(ids, [])), strict=True))
