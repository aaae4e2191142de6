"""From images in any form to paragraphs."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, overload

import numpy as np
from PIL import Image

from paracap.captioning.author import Author
from paracap.captioning.backends.base import Backend, Outcome
from paracap.captioning.caption import Caption
from paracap.captioning.folder import Folder, FolderResult, ids_of
from paracap.data.features import check_regions, is_feature_file, read_features
from paracap.data.readers.formats.paths import PathLike, Paths, all_existing, walk
from paracap.data.records import ImageRegions
from paracap.data.store import Store
from paracap.errors import ParacapError, located
from paracap.progress import progress_bar
from paracap.vision.photos import Photo, is_photo_file
from paracap.vision.source import find_photos

log = logging.getLogger(__name__)


class Captioner:
    """Writes paragraphs by a backend. `paracap.load` and `paracap.pretrained` make one.

    Every method takes the options of `Decoding` as keywords, `style`, `check`, and `prompt` for a pretrained
    model.
    """

    def __init__(self, backend: Backend, author: Author | Backend | None = None) -> None:
        self.backend, self.author = backend, author or Author(backend)

    @property
    def model(self) -> Any:
        """The backend's model, or its name on a server."""
        return self.backend.model

    @overload
    def caption(self, images: Photo | ImageRegions, **options: Any) -> Caption: ...

    @overload
    def caption(self, images: list | Iterator, **options: Any) -> list[Caption | None]: ...

    def caption(self, images: Any, **options: Any) -> Caption | list[Caption | None]:
        """A `Caption` for one image, or a list of them for many.

        An image is a photo (a path, a PIL image or an array of pixels) or its regions (a float array [R, D],
        an `ImageRegions` or a feature file). Among many, a photo that fails is named and gives None.
        """
        if _is_many(images):
            return list(map(_or_none, self.author.write(map(self._resolved, images), True, **options)))
        [outcome] = self.author.write([self._resolved(images)], True, **options)
        if isinstance(outcome, ParacapError):
            raise outcome
        return outcome

    def caption_store(
        self, store: Store | PathLike, split: str = "test", *, progress: bool = False, **options: Any
    ) -> dict[str, str]:
        """Each image of a store's split, by id, with its paragraph."""
        opened = Store.of(store)
        ids, paragraphs = opened.split(split), {}
        with progress_bar("Captions", len(ids), shown=progress) as advance:
            for image, caption in zip(
                ids, self.author.write_stored(opened, ids, False, **options), strict=True
            ):
                paragraphs[image] = caption.text
                advance()
        return paragraphs

    def caption_files(
        self, paths: PathLike | Iterable[PathLike], *, progress: bool = False, **options: Any
    ) -> dict[str, str]:
        """Each photo, or image in a feature file, by id, with its paragraph. Folders are searched.

        A photo that fails is named, and the rest go on.
        """
        existing = all_existing(paths)
        of_photos = list(filter(self.holds_photos, existing))
        photos, names = find_photos(of_photos) if of_photos else [], []
        ids_of([name for name, _ in photos])  # refuses a name before the work

        def images() -> Iterator[Path | ImageRegions]:
            for name, regions in self._read_features([path for path in existing if path not in of_photos]):
                names.append(name)
                yield regions
            names.extend(name for name, _ in photos)
            yield from (path for _, path in photos)

        written = []
        with progress_bar("Photos", len(photos), shown=progress and len(photos) > 1) as advance:
            for place, outcome in enumerate(self.author.write(images(), False, **options)):
                if caption := _or_none(outcome):
                    written.append((names[place], caption.text))
                advance()
        if photos and not written:
            raise ParacapError("None of the photos could be described.")
        ids = ids_of(names)
        return {ids[name]: text for name, text in written}

    def caption_folder(
        self,
        photos: Paths,
        out: PathLike | None = None,
        *,
        sidecars: bool = False,
        progress: bool = False,
        each: Callable[[str, str], object] | None = None,
        **options: Any,
    ) -> FolderResult:
        """Save each photo's paragraph as it comes. A second call does what is left, and keeps people's edits.

        Args:
            photos: Photos, or folders of them at any depth.
            out: A `.json`, `.jsonl` or `.csv` file for all of them.
            sidecars: Write `x.txt` beside `x.jpg`.
            progress: Show progress on standard error.
            each: Is called with the id and the text of each new paragraph.
        """
        return Folder(photos, out, sidecars).caption(self.author, progress, each, **options)

    def _read_features(self, paths: Sequence[Path]) -> Iterator[tuple[str, ImageRegions]]:
        for store in map(Store, filter(Store.is_store, paths)):
            self.backend.check_store(store)
        for name, regions, place in read_features(paths) if paths else ():
            yield name, self._checked(regions, place)

    def holds_photos(self, path: Path) -> bool:
        """Where a name or a folder leaves a doubt, it goes to what the model was trained on."""
        if not path.is_dir():
            return is_photo_file(path) or (self.backend.takes_photos and not is_feature_file(path))
        files = list(walk(path))
        has_photos, has_features = any(map(is_photo_file, files)), any(map(is_feature_file, files))
        return self.backend.takes_photos if has_photos == has_features else has_photos

    def _resolved(self, image: Any) -> Photo | ImageRegions:
        """A photo as it is, or else checked regions."""
        if isinstance(image, str | os.PathLike):
            if (path := Path(image).expanduser()).is_dir():
                raise ParacapError(f"{image} is a folder. Use `caption_files` for it.")
            if self.holds_photos(path):
                return image
            if len(found := list(islice(read_features(image), 2))) != 1:
                raise ParacapError(f"{image} does not hold exactly one image. Use `caption_files` for it.")
            return self._checked(found[0].regions, image)
        if hasattr(image, "detach"):  # a tensor
            image = (image.float() if image.is_floating_point() else image).detach().cpu().numpy()
        if isinstance(image, np.ndarray):
            is_photo = image.ndim > 2 or (self.backend.takes_photos and image.dtype.kind == "u")
            return image if is_photo else self._checked(ImageRegions(image), "The image")
        if isinstance(image, ImageRegions):
            return self._checked(image, "The image")
        if not isinstance(image, Image.Image):
            raise ParacapError(
                "An image is a photo (a path, a PIL image or an array of pixels), an array of region "
                f"features [R, D], an ImageRegions or a feature file, not a {type(image).__name__}."
            )
        return image

    def _checked(self, regions: ImageRegions, origin: object) -> ImageRegions:
        with located(str(origin)):
            regions = check_regions(regions)
        self.backend.check_features(regions.features.shape[1], origin)
        return regions


def _or_none(outcome: Outcome) -> Caption | None:
    if isinstance(outcome, Caption):
        return outcome
    log.warning("Skipped %s.", outcome)
    return None


def _is_many(images: Any) -> bool:
    is_stack = getattr(images, "ndim", None) == 4  # of photos, as an array or a tensor
    return is_stack or (isinstance(images, list | tuple | Iterator) and not isinstance(images, ImageRegions))
