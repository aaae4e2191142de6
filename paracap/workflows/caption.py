"""From images to paragraphs."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from PIL import Image

from paracap.data.batch import Paragraphs, Regions
from paracap.data.dataset import stored_regions
from paracap.data.feature_source import are_alike, describe_source, is_from_photos
from paracap.data.features import check_regions, is_feature_file, read_features
from paracap.data.readers.formats.paths import PathLike, all_existing, walk
from paracap.data.readers.ids import canonical_ids
from paracap.data.records import ImageRegions, NamedRegions
from paracap.data.store import Store
from paracap.decoding import Ensemble, Generator
from paracap.decoding.policy import trace
from paracap.decoding.states import to_device
from paracap.errors import ParacapError, located, require
from paracap.models import ParagraphModel, Pretrained
from paracap.progress import progress_bar
from paracap.reporting.caption import Caption
from paracap.vision.extractor import Extracted, Extractor
from paracap.vision.photos import is_photo_file
from paracap.vision.source import find_photos, read_photos

Item = TypeVar("Item")

log = logging.getLogger(__name__)


class Captioner:
    """Writes paragraphs with a trained model, or with several as an ensemble under the first's settings.

    Every method takes the options of `Decoding` as keywords, and `prompt` for a pretrained model.
    """

    def __init__(
        self,
        model: ParagraphModel | Sequence[ParagraphModel],
        batch_size: int = 100,
        extractor: PathLike | None = None,
    ) -> None:
        models = [model] if isinstance(model, ParagraphModel) else list(model)
        require_alike(models, [f"model {number + 1}" for number in range(len(models))])
        self.model, *self.others = (one.eval() for one in models)
        self.batch_size = batch_size
        self.takes_photos = is_from_photos(self.model.spec.feature_source)
        self._extractor_copy = extractor

    @cached_property
    def extractor(self) -> Extractor:
        """The one that made the training store. It is loaded for the first photo."""
        source = self.model.spec.feature_source
        if not self.takes_photos:
            raise ParacapError(
                "This checkpoint cannot take photos: it was trained on features from "
                f"{describe_source(source)}, and does not know the network that made them. "
                "Give it features from that network, or train on a store from `paracap prepare --images`."
            )
        return Extractor.from_source(source, self.model.device, self._extractor_copy)

    def caption(self, images: Any, **decoding: Any) -> Any:
        """A `Caption` for one image, or a list of them for many.

        An image is a photo (a path, a PIL image or an array of pixels) or its regions (a float array [R, D],
        an `ImageRegions` or a feature file). Among many, an unreadable photo is named and gives None.
        """
        generator = self._generator(**decoding)
        many = _is_many(images)
        captions: list[Caption | None] = []
        for group in self._groups(images if many else [images]):
            outcomes = self._extract_regions(group)
            seen = [one for one in outcomes if isinstance(one, Extracted)]
            written = iter(self._captions(seen, generator) if seen else [])
            for outcome in outcomes:
                if isinstance(outcome, ParacapError):
                    if not many:
                        raise outcome
                    log.warning("Passed over %s.", outcome)
                captions.append(next(written) if isinstance(outcome, Extracted) else None)
        return captions if many else captions[0]

    def caption_store(
        self, store: Store | PathLike, split: str = "test", *, progress: bool = False, **decoding: Any
    ) -> dict[str, str]:
        """Each image of a store's split, by id, with its paragraph."""
        opened = Store.of(store)
        ids = opened.split(split)
        self.model.spec.check_extractor(opened)
        paragraphs = {}
        batches = (stored_regions(opened, group, self.model.tokenizer) for group in self._groups(ids))
        with progress_bar("Captions", len(ids), shown=progress) as advance:
            for image_id, text in zip(ids, self._texts(batches, decoding), strict=True):
                paragraphs[image_id] = text
                advance()
        return paragraphs

    def stored_captions(self, store: Store, ids: Sequence[str]) -> Iterator[Caption]:
        """A `Caption` for each of these images of a store."""
        for group in self._groups(ids):
            images = [Extracted(self._regions_of(store.regions(image)), None) for image in group]
            yield from self._captions(
                images, self._generator(), stored_regions(store, group, self.model.tokenizer)
            )

    def caption_files(
        self, paths: PathLike | Iterable[PathLike], *, progress: bool = False, **decoding: Any
    ) -> dict[str, str]:
        """Each photo, or image in a feature file, by id, with its paragraph. Folders are searched.

        An unreadable photo is named, and the rest go on.
        """
        names = []

        def images() -> Iterator[ImageRegions]:
            for name, regions, place in self._read_files(all_existing(paths), progress):
                names.append(name)
                yield self._checked(regions, place)

        texts = list(self._texts(map(Regions.stack, self._groups(images())), decoding))
        ids = canonical_ids(names)
        if len(set(ids)) < len(ids):
            twice = next(one for one in ids if ids.count(one) > 1)
            raise ParacapError(f"The image {twice!r} is named twice. Caption those files apart.")
        return dict(zip(ids, texts, strict=True))

    def _read_files(self, paths: Sequence[Path], progress: bool) -> Iterator[NamedRegions]:
        of_photos: list[Path] = []
        of_features: list[Path] = []
        for path in paths:
            (of_photos if self._holds_photos(path) else of_features).append(path)
        if of_features:
            for store in map(Store, filter(Store.is_store, of_features)):
                self.model.spec.check_extractor(store)
            yield from read_features(of_features)
        if of_photos:
            photos, extractor, read = find_photos(of_photos), self.extractor, 0
            with progress_bar("Photos", len(photos), shown=progress and len(photos) > 1) as advance:
                for regions in read_photos(photos, extractor):
                    yield regions
                    read += 1
                    advance()
            if not read:
                raise ParacapError("None of the photos could be read.")

    def _holds_photos(self, path: Path) -> bool:
        """Where a name or a folder leaves a doubt, it goes to what the model was trained on."""
        if not path.is_dir():
            return is_photo_file(path) or (self.takes_photos and not is_feature_file(path))
        files = list(walk(path))
        has_photos, has_features = any(map(is_photo_file, files)), any(map(is_feature_file, files))
        return self.takes_photos if has_photos == has_features else has_photos

    def _texts(self, batches: Iterable[Regions], decoding: Mapping[str, Any]) -> Iterator[str]:
        generator = self._generator(**decoding)
        for regions in map(self._on_device, batches):
            yield from map(generator.tokenizer.join, generator.prose(generator.generate(regions)))

    def _generator(self, prompt: str | None = None, **decoding: Any) -> Generator:
        models = [self.model, *self.others]
        if prompt is not None:
            if not isinstance(self.model, Pretrained):
                raise ParacapError(
                    f"Only a pretrained model takes a prompt, not a {type(self.model).__name__}."
                )
            models = [model.prompted(prompt) if isinstance(model, Pretrained) else model for model in models]
        members = [model.generator for model in models]
        generator = Ensemble(members).generator if self.others else members[0]
        return replace(generator, decoding=generator.decoding.changed(**decoding))

    def _groups(self, images: Iterable[Item]) -> Iterator[list[Item]]:
        require("at least 1", batch_size=self.batch_size)
        remaining = iter(images)
        while group := list(islice(remaining, self.batch_size)):
            yield group

    def _on_device(self, regions: Regions) -> Regions:
        return to_device(regions, self.model.device)

    def _captions(
        self, images: Sequence[Extracted], generator: Generator, stacked: Regions | None = None
    ) -> list[Caption]:
        regions = self._on_device(stacked or Regions.stack([image.regions for image in images]))
        paragraphs, traced = generator.generate(regions), None
        if any(model.is_plottable for model in (self.model, *self.others)):
            traced = trace(generator.policy, regions, paragraphs)
        captions = []
        for row, sentences in enumerate(generator.prose(paragraphs)):
            image, photo = images[row]
            attention = _by_sentence(
                traced.attention if traced else None, paragraphs, row, len(image.features)
            )
            topics = _by_sentence(traced.topics if traced else None, paragraphs, row)
            separator = generator.tokenizer.separator
            captions.append(Caption(sentences, attention, image.boxes, image.size, photo, topics, separator))
        return captions

    def _extract_regions(self, images: Sequence[Any]) -> list[Extracted | ParacapError]:
        """Each image's regions, or why its photo cannot be read."""
        images = [_as_array(image) if isinstance(image, torch.Tensor) else image for image in images]
        photos = {place: image for place, image in enumerate(images) if self._is_photo(image)}
        outcomes = self.extractor.extract(photos.values(), previews=True) if photos else iter([])
        return [
            next(outcomes) if place in photos else Extracted(self._regions_of(image), None)
            for place, image in enumerate(images)
        ]

    def _is_photo(self, image: Any) -> bool:
        if isinstance(image, str | os.PathLike):
            path = Path(image).expanduser()
            if path.is_dir():
                raise ParacapError(f"{image} is a folder. Use `caption_files` for it.")
            return self._holds_photos(path)
        if isinstance(image, np.ndarray):
            return image.ndim > 2 or (self.takes_photos and image.dtype.kind == "u")
        return isinstance(image, Image.Image)

    def _regions_of(self, image: Any) -> ImageRegions:
        if isinstance(image, str | os.PathLike):
            found = list(islice(read_features(image), 2))
            if len(found) != 1:
                raise ParacapError(f"{image} does not hold exactly one image. Use `caption_files` for it.")
            return self._checked(found[0].regions, image)
        if isinstance(image, np.ndarray):
            image = ImageRegions(image)
        if not isinstance(image, ImageRegions):
            raise ParacapError(
                "An image is a photo (a path, a PIL image or an array of pixels), an array of region "
                f"features [R, D], an ImageRegions or a feature file, not a {type(image).__name__}."
            )
        return self._checked(image, "The image")

    def _checked(self, regions: ImageRegions, origin: object) -> ImageRegions:
        with located(str(origin)):
            regions = check_regions(regions)
        self.model.spec.check_features(regions.features.shape[1], origin)
        return regions


def require_alike(models: Sequence[ParagraphModel], names: Sequence[object]) -> None:
    if not models:
        raise ParacapError("No checkpoint is named. Give one, or several for an ensemble.")
    first = models[0]
    for model, name in zip(models[1:], names[1:], strict=True):
        if model.tokenizer != first.tokenizer:
            raise ParacapError(
                f"{name} numbers its words differently from {names[0]}, so they cannot be an ensemble. "
                "Train them on one store, or on stores that share a --vocabulary."
            )
        own, other = (one.spec for one in (model, first))
        if own.feature_dim != other.feature_dim or not are_alike(own.feature_source, other.feature_source):
            kinds = [
                f"{one.feature_dim} features from {describe_source(one.feature_source)}"
                for one in (own, other)
            ]
            raise ParacapError(
                f"{name} reads {kinds[0]}, but {names[0]} reads {kinds[1]}. Use models of one kind of store."
            )


def _by_sentence(
    by_word: torch.Tensor | None, paragraphs: Paragraphs, row: int, width: int | None = None
) -> np.ndarray | None:
    """[sentences, width] the mean of `by_word` [B, L, width or more] over each sentence of one paragraph."""
    if by_word is None:
        return None
    real = paragraphs.mask[row]
    lengths = paragraphs.sentence_index[row, real].bincount().tolist()
    sentences = by_word[row, real, :width].float().cpu().split(lengths)
    return torch.stack([words.mean(0) for words in sentences]).numpy()


def _is_many(images: Any) -> bool:
    if isinstance(images, np.ndarray | torch.Tensor):
        return images.ndim == 4  # a stack of photos
    return isinstance(images, list | tuple | Iterator) and not isinstance(images, ImageRegions)


def _as_array(tensor: torch.Tensor) -> np.ndarray:
    return (tensor.float() if tensor.is_floating_point() else tensor).detach().cpu().numpy()
