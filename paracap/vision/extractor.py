"""A network with its preprocessing, which gives a photo the same regions in any company."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from paracap.ahead import ahead
from paracap.bounds import Count, require
from paracap.data.feature_source import PHOTOS, is_cropped
from paracap.data.features.checks import as_float16, check_regions, check_shape
from paracap.data.readers.formats.paths import PathLike
from paracap.data.records import ImageRegions
from paracap.errors import ParacapError
from paracap.hub.download import full_name, needing_the_extra
from paracap.vision import DEFAULT_EXTRACTOR, DEFAULT_REGIONS
from paracap.vision.devices import Device, choose_device, full_precision, has_bfloat16, uses_bfloat16
from paracap.vision.network import Found, RegionNetwork
from paracap.vision.photos import MAX_SIDE, Photo, open_photo, shrunk
from paracap.vision.preprocessing import Preprocessing

_GPU_BATCH_PIXELS = 2**21
_MOST_READERS = 4


class Extracted(NamedTuple):
    regions: ImageRegions
    preview: Image.Image | None  # the upright photo, shrunk if it is large


class _Prepared(NamedTuple):
    canvas: Tensor
    size: tuple[int, int]
    preview: Image.Image | None


class Extractor:
    """Turns photos into regions.

    Args:
        name: A Hugging Face vision encoder, DETR or vision-language model, by hub id or folder; or one of
            torchvision's Faster R-CNNs, such as `fasterrcnn_resnet50_fpn`.
        regions: How many boxes a detector keeps, or how many cells a square grid has: 36 by default.
            A vision-language model has its own number.
        device: By default a GPU, if there is one.
        revision: The commit of a model on the hub.
        bfloat16: Multiply in bfloat16, which is faster on a device that is built for it, and less exact.
        source: The `feature_source` to follow, where a vision-language model can be read in several ways.
    """

    def __init__(
        self,
        name: PathLike = DEFAULT_EXTRACTOR,
        regions: int | None = None,
        device: Device = None,
        revision: str | None = None,
        bfloat16: bool = False,
        source: Mapping[str, Any] | None = None,
    ) -> None:
        require(Count, regions=regions)
        check_shape(regions or DEFAULT_REGIONS)
        self.name = full_name(name)
        self.device = choose_device(device)
        self.bfloat16 = uses_bfloat16(bfloat16, self.device)
        self.network = _open_network(self.name, regions, revision, source).eval().to(self.device)
        if self.bfloat16 and self.network.is_detector:
            raise ParacapError(
                f"{self.name} finds boxes, for which bfloat16 is too coarse. Leave out --bfloat16."
            )
        self.network.tune(torch.bfloat16 if self.bfloat16 else torch.float32)
        self.preprocessing = self.network.preprocessing
        self.float16 = False  # whether to round as a store of half the size does
        # Kernels round differently for each shape, so every batch has one size. Only a GPU gains from many.
        is_alone = self.device.type == "cpu" or not self.network.has_fixed_shape
        self.batch_size = 1 if is_alone else max(_GPU_BATCH_PIXELS // self.preprocessing.side**2, 1)

    @classmethod
    def from_source(cls, source: Mapping[str, Any], device: Device = None) -> Self:
        """The extractor that the `feature_source` of a store or a checkpoint records."""
        bfloat16 = source.get("bfloat16", False) and has_bfloat16(choose_device(device))
        extractor = cls(source["extractor"], source["regions"], device, source["revision"], bfloat16, source)
        if extractor.network.digest != source["weights"]:
            raise ParacapError(
                f"{source['extractor']} has other weights than the model was trained with "
                f"({extractor.network.digest} against {source['weights']}); give its copy as --extractor"
            )
        extractor.preprocessing = Preprocessing(**source["preprocessing"])
        extractor.float16 = source["float16"]
        return extractor

    @property
    def source(self) -> dict[str, Any]:
        """All that it takes to make the same regions again, as JSON."""
        return {
            "kind": PHOTOS,
            "extractor": self.name,
            "revision": self.network.revision,
            "weights": self.network.digest,
            "regions": self.network.count,
            "preprocessing": asdict(self.preprocessing),
            "float16": self.float16,
            **({"bfloat16": True} if self.bfloat16 else {}),
            **self.network.notes,
        }

    def __call__(self, photo: Photo) -> ImageRegions:
        """The regions of one photo."""
        [outcome] = self.extract([photo])
        if isinstance(outcome, ParacapError):
            raise outcome
        return outcome.regions

    def extract(self, photos: Iterable[Photo], previews: bool = False) -> Iterator[Extracted | ParacapError]:
        """For each photo in turn, its regions or the reason why it cannot be read."""
        prepared = self._read_ahead(photos, previews)
        while batch := list(islice(prepared, self.batch_size)):
            found = iter(self._run([one for one in batch if isinstance(one, _Prepared)]))
            for one in batch:
                if isinstance(one, _Prepared):
                    yield Extracted(self._as_stored(next(found), one.size), one.preview)
                else:
                    yield one

    def _read_ahead(self, photos: Iterable[Photo], previews: bool) -> Iterator[_Prepared | ParacapError]:
        """Threads decode the next batch's files while the network runs."""
        with (
            ThreadPoolExecutor(min(_MOST_READERS, torch.get_num_threads())) as readers,
            ThreadPoolExecutor(1) as lone_reader,  # Two threads must not load one PIL image at once.
        ):

            def submit(photo: Photo) -> Future[_Prepared | ParacapError]:
                pool = lone_reader if isinstance(photo, Image.Image) else readers
                return pool.submit(self._prepare, photo, previews)

            yield from ahead(submit, photos, max(self.batch_size, _MOST_READERS))

    def _prepare(self, photo: Photo, with_preview: bool) -> _Prepared | ParacapError:
        try:
            image = open_photo(photo)
        except ParacapError as error:
            return error
        preview = shrunk(image, MAX_SIDE) if with_preview else None
        return _Prepared(self.network.canvas(image, self.preprocessing), image.size, preview)

    @torch.inference_mode()
    def _run(self, photos: Sequence[_Prepared]) -> list[Found]:
        if not photos:
            return []
        full = [*photos, *[photos[0]] * (self.batch_size - len(photos))]
        canvases = torch.stack([photo.canvas for photo in full]).to(self.device)
        with full_precision(self.device), torch.autocast(self.device.type, torch.bfloat16, self.bfloat16):
            return self.network(canvases, [self.preprocessing.extent(*photo.size) for photo in full])

    def _as_stored(self, found: Found, size: tuple[int, int]) -> ImageRegions:
        features, shares, scores = (None if part is None else part.float().cpu().numpy() for part in found)
        regions = ImageRegions(np.asarray(features), shares * np.tile(size, 2), size, scores)
        return check_regions(as_float16(regions) if self.float16 else regions)


def _open_network(
    name: str, count: int | None, revision: str | None, source: Mapping[str, Any] | None
) -> RegionNetwork:
    with needing_the_extra("photos"):
        if name.startswith("fasterrcnn") and "/" not in name:
            from paracap.vision.faster_rcnn import FasterRcnn

            return FasterRcnn(name, count or DEFAULT_REGIONS)
        from paracap.hub.model import HubModel
        from paracap.hub.vision_language import VisionLanguageModel, is_vision_language
        from paracap.vision.detr import Detr
        from paracap.vision.grid import Grid
        from paracap.vision.patches import Patches
        from paracap.vision.visual_tokens import VisualTokens

        files = HubModel(name, revision)
        if is_vision_language(files):
            model = VisionLanguageModel(name, files.revision, crops=bool(source and is_cropped(source)))
            if not source.get("patches") if source else model.has_storable_tokens():
                return VisualTokens(model, count)
            if count and not source:
                raise ParacapError(f"{name} reads the photos themselves, not regions; leave out --regions")
            return Patches(model.digest, model.revision)
        return (Detr if files.config.model_type == "detr" else Grid)(files, count or DEFAULT_REGIONS)
