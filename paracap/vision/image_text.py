"""A CLIP or SigLIP model, which puts photos and sentences in one space."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from paracap.data.readers.formats.paths import PathLike
from paracap.errors import ParacapError
from paracap.hub.download import needing_the_extra
from paracap.vision import DEFAULT_ENCODER
from paracap.vision.devices import Device, choose_device, full_precision
from paracap.vision.photos import Photo, open_photo

PREFIX = "A photo depicts "  # CLIPScore's
# SigLIP reads a sentence off its last position, so it must be padded as it was in training.
_PADDING = {"clip": "longest", "siglip": "max_length", "siglip2": "max_length"}
_PHOTOS_AT_ONCE, _SENTENCES_AT_ONCE = 16, 64


def clip_score(cosines: np.ndarray) -> np.ndarray:
    """Hessel et al.'s rescaling, under which CLIP's cosines span about 0 to 1."""
    return 2.5 * cosines.clip(min=0)


class ImageTextEncoder:
    """The product of a sentence's embedding and a photo's is their cosine.

    Args:
        name: A CLIP or SigLIP model, by hub id or folder.
        device: By default a GPU, if there is one.
    """

    def __init__(self, name: PathLike = DEFAULT_ENCODER, device: Device = None) -> None:
        self.device = choose_device(device)
        with needing_the_extra("image-text scores"):
            from transformers import AutoModel

            from paracap.hub.model import HubModel, uncropped

            files = HubModel(name)
            if files.config.model_type not in _PADDING:
                raise ParacapError(
                    f"{files.name} is a {files.config.model_type} model; name a CLIP or SigLIP as --encoder"
                )
            self._processor = files.load_processor()
            self._uncropping = uncropped(self._processor.image_processor)
            self._model = files.load(AutoModel).eval().to(self.device)
        self.signature = f"{files.name if files.revision else Path(files.name).name}-{files.digest[:8]}"
        self.signature += "-uncropped" * bool(self._uncropping)  # CLIPScore as published crops
        self._padding = _PADDING[files.config.model_type]
        self._most_tokens = files.config.text_config.max_position_embeddings

    def embed_photos(self, photos: Iterable[Photo]) -> Iterator[np.ndarray | ParacapError]:
        """For each photo in turn, its unit vector [D] or the reason why it cannot be read."""
        prepared = map(self._pixels, photos)
        while batch := list(islice(prepared, _PHOTOS_AT_ONCE)):
            read = [one for one in batch if not isinstance(one, ParacapError)]
            inputs = {key: torch.cat([one[key] for one in read]) for key in (read[0] if read else ())}
            found = iter(self._run(self._model.get_image_features, inputs) if read else ())
            yield from (one if isinstance(one, ParacapError) else next(found) for one in batch)

    def embed_sentences(self, sentences: Sequence[str]) -> np.ndarray:
        """[N, D]. A sentence that is too long for the model is the mean of its parts, so nothing is cut."""
        parts = {sentence: self._parts(" ".join(sentence.split())) for sentence in dict.fromkeys(sentences)}
        texts = sorted(set(chain.from_iterable(parts.values())), key=lambda text: (len(text), text))
        found: dict[str, np.ndarray] = {}
        for start in range(0, len(texts), _SENTENCES_AT_ONCE):
            batch = texts[start : start + _SENTENCES_AT_ONCE]
            length = {"max_length": self._most_tokens} if self._padding == "max_length" else {}
            inputs = self._processor.tokenizer(batch, padding=self._padding, return_tensors="pt", **length)
            found |= dict(zip(batch, self._run(self._model.get_text_features, inputs), strict=True))
        return np.array([np.mean([found[part] for part in parts[one]], axis=0) for one in sentences])

    def _parts(self, sentence: str) -> list[str]:
        text = (PREFIX + sentence).lower()  # as all of them were trained
        if (
            len(sentence) < 2
            or len(self._processor.tokenizer(text, verbose=False).input_ids) <= self._most_tokens
        ):
            return [text]
        middle = len(sentence) // 2
        middle = sentence.rfind(" ", 0, middle + 1) + 1 or middle
        return self._parts(sentence[:middle].strip()) + self._parts(sentence[middle:])

    def _pixels(self, photo: Photo) -> Any:
        try:
            return self._processor.image_processor(
                [open_photo(photo)], return_tensors="pt", **self._uncropping
            )
        except ParacapError as error:
            return error

    @torch.inference_mode()
    def _run(self, tower: Callable[..., Any], inputs: Mapping[str, torch.Tensor]) -> np.ndarray:
        with full_precision(self.device):
            features = tower(**{key: value.to(self.device) for key, value in inputs.items()}).pooler_output
        return torch.nn.functional.normalize(features, dim=1).cpu().numpy()
