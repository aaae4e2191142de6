"""Finding the photos of a store's images again, since a store keeps none."""

import filecmp
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from paracap.data.readers.formats.paths import PathLike, all_existing
from paracap.data.readers.ids import IdIndex
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.text.display import printable
from paracap.vision.source import find_photos


class Album:
    """Photos, or folders of them at any depth, matched with the store's ids by name as in `prepare`."""

    def __init__(self, paths: PathLike | Iterable[PathLike], store: Store) -> None:
        self.photos = find_photos(all_existing(paths))
        # Of all splits, so that train/1.jpg is not taken for test/1.jpg.
        index = IdIndex(image for split in store.splits.values() for image in split)
        self._paths: defaultdict[str | None, list[Path]] = defaultdict(list)
        for name, path in self.photos:
            self._paths[index.find(name)].append(path)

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
