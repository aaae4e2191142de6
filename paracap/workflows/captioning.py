"""From a checkpoint to paragraphs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from paracap.data.batch import Paragraphs, Regions
from paracap.data.features import check_regions, read_features
from paracap.data.ids import canonical_ids
from paracap.data.progress import progress_bar
from paracap.data.records import ImageRegions
from paracap.data.store import Store
from paracap.decoding import Decoding
from paracap.decoding.policy import trace
from paracap.decoding.rows import map_tensors
from paracap.errors import ParacapError, require
from paracap.models import ParagraphModel
from paracap.workflows.caption import Caption


def load(path: str | Path, device: str | torch.device | None = None) -> "Captioner":
    """The captioner in a checkpoint, on `device`, or on a GPU if there is one."""
    try:
        chosen = torch.empty(0, device=device or ("cuda" if torch.cuda.is_available() else "cpu")).device
    except (RuntimeError, AssertionError) as error:
        raise ParacapError(
            f"The device {device} cannot be used ({str(error).splitlines()[0]}). Try cpu."
        ) from error
    return Captioner(ParagraphModel.load_from_checkpoint(path, map_location=chosen))


class Captioner:
    """Writes paragraphs with a trained model. Every method takes the options of `Decoding` as keywords."""

    def __init__(self, model: ParagraphModel, batch_size: int = 100) -> None:
        self.model = model.eval()
        self.batch_size = batch_size

    def caption(self, images: Any, **decoding: Any) -> Any:
        """A `Caption` for one image, or a list of them for a list of images.

        An image is an array of region features [R, D], an `ImageRegions`, or a feature file.
        """
        many = isinstance(images, list | tuple) and not isinstance(images, ImageRegions)
        settings = self.model.decoding.changed(**decoding)
        captions = []
        for group in self._groups(map(self._regions_of, images if many else [images])):
            captions += self._with_attention(group, *self._generate(group, settings))
        return captions if many else captions[0]

    def caption_store(
        self, store: Store | str | Path, split: str = "test", progress: bool = False, **decoding: Any
    ) -> dict[str, str]:
        """Each image of a store's split, by id, with its paragraph."""
        opened = store if isinstance(store, Store) else Store(store)
        ids = opened.split(split)
        self.model.spec.check_features(opened.feature_dim, opened.path)
        paragraphs = {}
        with progress_bar("Captions", len(ids), shown=progress) as advance:
            for image_id, text in zip(ids, self._texts(map(opened.regions, ids), decoding), strict=True):
                paragraphs[image_id] = text
                advance()
        return paragraphs

    def caption_files(self, paths: Iterable[str | Path], **decoding: Any) -> dict[str, str]:
        """Each image in feature files or folders, by id, with its paragraph."""
        names = []

        def images() -> Iterator[ImageRegions]:
            for name, regions, place in read_features(paths):
                names.append(name)
                yield self._checked(regions, place)

        texts = list(self._texts(images(), decoding))
        ids = canonical_ids(names)
        if len(set(ids)) < len(ids):
            twice = next(one for one in ids if ids.count(one) > 1)
            raise ParacapError(f"The image {twice!r} is named twice. Caption those files apart.")
        return dict(zip(ids, texts, strict=True))

    def _texts(self, images: Iterable[ImageRegions], decoding: Mapping[str, Any]) -> Iterator[str]:
        settings = self.model.decoding.changed(**decoding)
        for group in self._groups(images):
            yield from map(" ".join, self.model.prose(self._generate(group, settings)[1]))

    def _groups(self, images: Iterable[ImageRegions]) -> Iterator[list[ImageRegions]]:
        require("at least 1", batch_size=self.batch_size)
        remaining = iter(images)
        while group := list(islice(remaining, self.batch_size)):
            yield group

    def _generate(self, images: Sequence[ImageRegions], settings: Decoding) -> tuple[Regions, Paragraphs]:
        regions = map_tensors(lambda tensor: tensor.to(self.model.device), Regions.stack(images))
        return regions, self.model.generate(regions, settings)

    def _with_attention(
        self, images: Sequence[ImageRegions], regions: Regions, paragraphs: Paragraphs
    ) -> list[Caption]:
        by_word = trace(self.model, regions, paragraphs).attention
        captions = []
        for row, (image, sentences) in enumerate(zip(images, self.model.prose(paragraphs), strict=True)):
            attention = None
            if by_word is not None:
                real = paragraphs.mask[row]
                weights, owner = (
                    by_word[row, real, : len(image.features)],
                    paragraphs.sentence_index[row, real],
                )
                attention = (
                    torch.stack([weights[owner == j].mean(0) for j in range(len(sentences))]).cpu().numpy()
                )
            captions.append(Caption(sentences, attention, image.boxes, image.size))
        return captions

    def _regions_of(self, image: Any) -> ImageRegions:
        if isinstance(image, str | Path):
            found = list(islice(read_features(image), 2))
            if len(found) != 1:
                raise ParacapError(f"{image} does not hold exactly one image. Use `caption_files` for it.")
            return self._checked(found[0].regions, image)
        if isinstance(image, torch.Tensor):
            image = image.detach().float().cpu().numpy()
        if isinstance(image, np.ndarray) and image.ndim == 2:
            image = ImageRegions(image)
        if not isinstance(image, ImageRegions):
            raise ParacapError(
                "An image is an array of region features [R, D], an ImageRegions, or a feature file."
            )
        return self._checked(image, "The image")

    def _checked(self, regions: ImageRegions, origin: object) -> ImageRegions:
        try:
            regions = check_regions(regions)
        except ParacapError as error:
            raise ParacapError(f"{origin}: {error}") from None
        self.model.spec.check_features(regions.features.shape[1], origin)
        return regions
