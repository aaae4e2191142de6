"""An image-text-to-text model of transformers, as it is."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import torch

from paracap.captioning.backends.base import PROMPTS, Opened, View
from paracap.captioning.backends.local import LocalBackend
from paracap.captioning.caption import Caption
from paracap.captioning.planning import Plan
from paracap.data.batch import Regions
from paracap.data.feature_source import describe_source
from paracap.data.readers.formats.paths import PathLike
from paracap.data.store import Store
from paracap.data.tokenizer import Caps
from paracap.decoding import Decoding, Generator
from paracap.decoding.generator import seeded_noise
from paracap.decoding.replies import Replies, ReplyGenerator
from paracap.decoding.sentence_choices import SentenceChoices
from paracap.decoding.states import to_device
from paracap.decoding.steering import Steering
from paracap.decoding.stepwise import Decoder, Sampler, greedy
from paracap.errors import ParacapError
from paracap.fbgemm import to_float32
from paracap.hub.encodings import Encodings
from paracap.hub.vision_language import VisionLanguageModel
from paracap.vision.devices import Device, choose_device, uses_bfloat16
from paracap.vision.patches import patches_of

CAPS = Caps(sentences=20, words=80)
# With a minimum length, the model would invent something to fill it.
DECODING = Decoding(trigram_penalty=2, max_paragraph_words=55)
_PLANNED = {"max_paragraph_words": None, "max_words": 35}  # A plan ends the text. Only a loop is that long.


class PretrainedBackend(LocalBackend):
    batch_size = 16

    def __init__(
        self,
        name: PathLike,
        device: Device,
        bfloat16: bool | None,
        trust_remote_code: bool,
    ) -> None:
        device = choose_device(device)
        dtype = torch.bfloat16 if uses_bfloat16(bfloat16, device) else torch.float32
        self.files = VisionLanguageModel(name, trust_remote_code=trust_remote_code)
        is_quantized = bool(getattr(self.files.config, "quantization_config", None))
        packs = device.type == "cpu" and dtype == torch.float32 and not is_quantized
        self.model = self.files.whole("auto" if packs else dtype).to(device)
        with ThreadPoolExecutor(1) as pool:  # The weights are hashed meanwhile.
            pool.submit(self.identity)
            self.tokenizer = self.files.tokenizer(self.model)
            self.choices = SentenceChoices(self.tokenizer).to(device)
        if packs:  # The tower is bound by arithmetic, so it would gain nothing.
            to_float32(self.model, plain=self.model.get_encoder("image"))

    def look(self, photos: Sequence[Opened]) -> View:
        return PretrainedView(self, photos, Encodings(self.files, self.model))

    def identity(self) -> dict[str, Any]:
        return {"model": self.files.digest}

    def check_store(self, store: Store) -> None:
        if not (
            store.feature_source.get("patches") or store.feature_source.get("weights") == self.files.digest
        ):
            raise ParacapError(
                f"{store.path} has features from {describe_source(store.feature_source)}. "
                f"Name the photos, or a store that was prepared with --extractor {self.files.name}."
            )

    def generator(self, prompt: str | None = None, **decoding: Any) -> Generator:
        """Only under our own prompts is the model held to plain prose."""
        prompt = PROMPTS["paragraph"] if prompt is None else prompt
        replies = Replies(self.files, self.model, self.choices, prompt, prompt in PROMPTS.values())
        return ReplyGenerator(replies, self.tokenizer, CAPS, DECODING.changed(**decoding), max_batch_size=32)


@dataclass(frozen=True)
class PretrainedView(View):
    encodings: Encodings
    continues_text = True

    @torch.no_grad()
    def write(self, details: bool, plans: Sequence[Plan] | None, **options: Any) -> list[Caption]:
        generator, device = self.backend.generator(**options), self.backend.model.device
        generator = replace(generator, policy=replace(generator.policy, encodings=self.encodings))
        regions = to_device(Regions.stack([patches_of(one.photo) for one in self.photos]), device)
        if plans and (method := generator.decoding.method) in ("greedy", "sample"):
            own = {key: options.get(key, value) for key, value in _PLANNED.items()}
            limits = generator.constraints(replace(generator.decoding, **own), device)
            choose = (
                greedy
                if method == "greedy"
                else Sampler(limits.settings, seeded_noise(regions, limits, 1, 0)[0])
            )
            decoder = Decoder(
                len(plans), limits, Steering(generator.tokenizer, [one.opening for one in plans], choose)
            )
            paragraphs = generator.decode(regions, None, None, decoder).paragraphs()
        else:
            paragraphs = generator.generate(regions)
        return [
            Caption(sentences, size=one.size, photo=one.photo if details else None)
            for sentences, one in zip(generator.detokenize(paragraphs), self.photos, strict=True)
        ]

    def ask(self, place: int, questions: Sequence[str]) -> list[float]:
        plain = list(map(self.backend.files.without_commands, questions))
        logits = self.encodings.first_logits(self.photos[place].photo, plain)
        yes, no = (logits[:, self.backend.tokenizer.openers_of(word)].logsumexp(1) for word in ("yes", "no"))
        return (yes - no).sigmoid().tolist()
