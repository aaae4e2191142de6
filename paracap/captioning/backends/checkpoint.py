"""A trained model, or several as an ensemble under the first's settings."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, tee
from typing import Any, Self, TypeGuard

import torch

from paracap.captioning.backends.base import Outcome
from paracap.captioning.backends.local import LocalBackend
from paracap.data.feature_source import are_alike, describe_source, is_from_photos
from paracap.data.readers.formats.paths import PathLike
from paracap.data.records import ImageRegions
from paracap.data.spec import DataSpec
from paracap.data.store import Store
from paracap.decoding import Ensemble, Generator
from paracap.errors import ParacapError
from paracap.hub.download import full_name
from paracap.models import ParagraphModel, Pretrained
from paracap.models.base import checkpoint as checkpoints
from paracap.vision.devices import Device, choose_device, uses_bfloat16
from paracap.vision.extractor import Extracted, Extractor
from paracap.vision.photos import Photo


class CheckpointBackend(LocalBackend):
    batch_size = 100
    takes_prompts = False

    def __init__(self, models: Sequence[ParagraphModel], names: Sequence[object] | None = None) -> None:
        _require_alike(models, names or [f"model {number + 1}" for number in range(len(models))])
        self.models = [one.eval() for one in models]
        self.model = models[0]
        self.takes_photos = is_from_photos(self.model.spec.feature_source)
        self.is_plottable = any(one.is_plottable for one in models)

    @classmethod
    def load(
        cls, paths: Sequence[PathLike], device: Device, extractor: PathLike | None, bfloat16: bool
    ) -> Self:
        models = [
            ParagraphModel.load_from_checkpoint(one, choose_device(device), **_relocated(one, extractor))
            for one in paths
        ]
        for model, path in zip(models, paths, strict=True):
            if isinstance(model, Pretrained):
                model.language.cast_base(
                    torch.bfloat16 if uses_bfloat16(bfloat16, model.device) else torch.float32
                )
            elif bfloat16:
                raise ParacapError(
                    f"{path} is no pretrained model, and writes in float32. Leave out --bfloat16."
                )
        return cls(models, paths)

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
        return Extractor.from_source(source, self.model.device)

    def write(
        self, images: Iterable[Photo | ImageRegions], details: bool, **options: Any
    ) -> Iterator[Outcome]:
        generator = self.generator(**options)
        images = iter(images)
        extracted: Any = None
        while batch := next(self.batches(images), None):
            if extracted is None and (photos := list(filter(_is_photo, batch))):
                images, later = tee(images)  # so that it reads on into the next batch
                extracted = self.extractor.extract(chain(photos, filter(_is_photo, later)), details)
            outcomes = [
                Extracted(one, None) if isinstance(one, ImageRegions) else next(extracted) for one in batch
            ]
            seen = [one for one in outcomes if isinstance(one, Extracted)]
            captions = self._captions(generator, seen, None, details)
            yield from (next(captions) if isinstance(one, Extracted) else one for one in outcomes)

    def identity(self) -> dict[str, Any]:
        digest = hashlib.sha256(repr([one.base and one.base.digest for one in self.models]).encode())
        for weight in (weight for one in self.models for weight in one.parameters() if weight.requires_grad):
            digest.update(weight.detach().float().cpu().numpy().tobytes())
        return {"model": digest.hexdigest()[:16]}

    def check_store(self, store: Store) -> None:
        self.model.spec.check_extractor(store)

    def check_features(self, size: int, origin: object) -> None:
        self.model.spec.check_features(size, origin)

    def generator(self, prompt: str | None = None, **decoding: Any) -> Generator:
        models = self.models
        if prompt is not None:
            if not isinstance(self.model, Pretrained):
                raise ParacapError(
                    f"Only a pretrained model takes a prompt, not a {type(self.model).__name__}."
                )
            models = [model.prompted(prompt) if isinstance(model, Pretrained) else model for model in models]
        members = [model.generator for model in models]
        generator = Ensemble(members).generator if len(members) > 1 else members[0]
        return replace(generator, decoding=generator.decoding.changed(**decoding))


def _is_photo(image: Any) -> TypeGuard[Photo]:
    return not isinstance(image, ImageRegions)


def _relocated(path: PathLike, extractor: PathLike | None) -> dict[str, DataSpec]:
    if extractor is None:
        return {}
    spec = DataSpec.from_dict(checkpoints.read(path)[checkpoints.KEY]["spec"])
    if is_from_photos(spec.feature_source):
        spec.feature_source |= {"extractor": full_name(extractor), "revision": None}
    return {"spec": spec}


def _require_alike(models: Sequence[ParagraphModel], names: Sequence[object]) -> None:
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
