"""An image-text-to-text model of transformers, as it is."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch

from paracap.ahead import ahead
from paracap.captioning.backends.base import PROMPT
from paracap.captioning.backends.local import LocalBackend
from paracap.data.feature_source import describe_source
from paracap.data.readers.formats.paths import PathLike
from paracap.data.store import Store
from paracap.data.tokenizer import Caps
from paracap.decoding import Decoding, Generator
from paracap.decoding.replies import Replies, ReplyGenerator
from paracap.decoding.sentence_choices import SentenceChoices
from paracap.errors import ParacapError
from paracap.hub.vision_language import VisionLanguageModel
from paracap.vision.devices import Device, choose_device, uses_bfloat16
from paracap.vision.extractor import Extracted
from paracap.vision.patches import patches_of
from paracap.vision.photos import MAX_SIDE, Photo, open_photo, shrunk

CAPS = Caps(sentences=20, words=80)
# With a minimum length, the model would invent something to fill it.
DECODING = Decoding(trigram_penalty=2, bigram_penalty=1.5, max_paragraph_words=55)


class PretrainedBackend(LocalBackend):
    batch_size = 16

    def __init__(
        self,
        name: PathLike,
        prompt: str | None,
        device: Device,
        bfloat16: bool | None,
        trust_remote_code: bool,
    ) -> None:
        device, self.prompt = choose_device(device), prompt
        dtype = torch.bfloat16 if uses_bfloat16(bfloat16, device) else torch.float32
        self.files = VisionLanguageModel(name, trust_remote_code=trust_remote_code)
        self.model = self.files.whole(dtype).to(device)
        self.tokenizer = self.files.tokenizer(self.model)
        self.choices = SentenceChoices(self.tokenizer).to(device)

    def extract(self, photos: Iterable[Photo], previews: bool) -> Iterator[Extracted | ParacapError]:
        def read(photo: Photo) -> Extracted | ParacapError:
            try:
                image = open_photo(photo)
                return Extracted(patches_of(image), shrunk(image, MAX_SIDE) if previews else None)
            except ParacapError as error:
                return error

        with ThreadPoolExecutor(1) as reader:
            yield from ahead(lambda photo: reader.submit(read, photo), photos, self.batch_size)

    def identity(self) -> dict[str, Any]:
        return {"model": self.files.digest, "prompt": self.prompt}

    def check_store(self, store: Store) -> None:
        if not (
            store.feature_source.get("patches") or store.feature_source.get("weights") == self.files.digest
        ):
            raise ParacapError(
                f"{store.path} has features from {describe_source(store.feature_source)}. "
                f"Name the photos, or a store that was prepared with --extractor {self.files.name}."
            )

    def generator(self, prompt: str | None = None, **decoding: Any) -> Generator:
        """Only under the default prompt is the model held to plain prose."""
        prompt = self.prompt if prompt is None else prompt
        replies = Replies(
            self.files, self.model, self.choices, PROMPT if prompt is None else prompt, prompt is None
        )
        return ReplyGenerator(replies, self.tokenizer, CAPS, DECODING.changed(**decoding), max_batch_size=32)
