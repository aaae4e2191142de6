"""A pretrained vision-language model. A LoRA adapter is trained on its language half."""

import copy
from dataclasses import replace
from typing import Annotated, Any, NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from paracap.bounds import Limit, Natural
from paracap.data.batch import Paragraphs, Regions
from paracap.data.datamodule import store_of
from paracap.data.feature_source import describe_source, is_from_photos
from paracap.data.spec import DataSpec
from paracap.data.store import Store
from paracap.decoding import Generator, Step
from paracap.decoding.replies import Replies, ReplyGenerator
from paracap.decoding.sentence_choices import SentenceChoices
from paracap.decoding.states import slice_rows
from paracap.errors import ParacapError
from paracap.hub import DEFAULT_MODEL
from paracap.hub.download import needing_the_extra
from paracap.hub.tokenizer import FIRST_ID
from paracap.models.base.architecture import BaseWeights, Scores
from paracap.models.base.model import ParagraphModel
from paracap.models.kernels.fused_llama import fastest_decoder
from paracap.text.display import quoted
from paracap.text.vocabulary import END
from paracap.vision.devices import has_bfloat16

PROMPT = "Describe the scene in plain sentences."


class State(NamedTuple):
    cache: Any
    hidden: Tensor  # [B, H] after the last token
    before: Tensor  # [B] the id before `previous`


class Pretrained(ParagraphModel):
    """The store's extractor. It reads and writes paragraphs as typed.

    From stored visual tokens, an image's samples share its prefix. From a store of patches, the whole model
    runs on each paragraph, and decodes by its own `generate`.

    Args:
        prompt: What the model is asked, beside the photo.
        plain_prose: Rule out Markdown and talk of "the image", which an adapter learns to leave out anyway.
        rank: Of the adapter. 0 leaves the model as it is, with nothing to train.
        dropout: The rate on the adapter's inputs.
        gradient_checkpointing: Compute each layer again in the backward pass, which saves memory.
        bfloat16: Train with the frozen weights in bfloat16. By default, where the device is built for it.
    """

    max_batch_size = 32  # each has a key-value cache
    is_plottable = False

    def __init__(
        self,
        spec: DataSpec,
        prompt: str = PROMPT,
        plain_prose: bool = False,
        rank: Annotated[Natural, Limit(1_024)] = 8,
        dropout: float = 0.0,
        gradient_checkpointing: bool = False,
        bfloat16: bool | None = None,
        **training: Any,
    ) -> None:
        super().__init__(spec, **training)
        if self.hparams["label_smoothing"]:
            raise ParacapError(
                "Pretrained takes no label_smoothing, since it rules some tokens out. Set it to 0."
            )
        if not is_from_photos(source := spec.feature_source):
            raise ParacapError(
                f"Pretrained cannot read regions from {describe_source(source)}. "
                f"Prepare the store with --images and --extractor {DEFAULT_MODEL}."
            )
        with needing_the_extra("pretrained models"):
            from paracap.hub.language_model import LanguageModel
            from paracap.hub.vision_language import VisionLanguageModel

            self.files = VisionLanguageModel(source["extractor"], source["revision"])
            self.files.require_digest(source["weights"])
            whole, self.reads_photos = self.files.whole("auto"), bool(source.get("patches"))
            self.language = LanguageModel(
                whole, torch.bfloat16 if bfloat16 else torch.float32, self.reads_photos
            )
            if rank:
                self.language.add_adapter(rank, dropout)
        if self.reads_photos and (gradient_checkpointing or whole.config.is_encoder_decoder):
            fix = (
                "Turn off gradient_checkpointing" if gradient_checkpointing else "Choose a decoder-only model"
            )
            raise ParacapError(f"{self.files.name} is trained through its decoder's key-value cache. {fix}.")
        if gradient_checkpointing:
            self.language.decoder.activation_checkpointing_enable({"use_reentrant": False})
        whole.generation_config.update(
            repetition_penalty=1.0, no_repeat_ngram_size=0
        )  # samples are on-policy
        self.base = BaseWeights(self.files.name, self.files.revision, self.files.digest)
        self.prompt, self.prompt_ids, self.is_plain = prompt, self.files.prompt_ids(prompt), plain_prose
        self.tokenizer = tokenizer = self.files.tokenizer(whole)
        self.choose = SentenceChoices(tokenizer)
        self.train()  # transformers hands it over in evaluation mode

    def prompted(self, prompt: str) -> Self:
        """The same weights with another prompt, whose answer is the model's own."""
        model = copy.copy(self)
        model.is_plain, model.prompt, model.prompt_ids = False, prompt, self.files.prompt_ids(prompt)
        return model

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if stage == "fit" and not self.hparams["rank"]:
            raise ParacapError("With rank 0 there is nothing to train. Set model.rank to 1 or more.")
        if stage == "fit":
            self._make_room(store_of(self.trainer))
        precision, wanted = self.trainer.precision, self.hparams["bfloat16"]
        if wanted is None:
            wanted = (
                stage == "fit" and precision == "32-true" and has_bfloat16(self.trainer.strategy.root_device)
            )
        if wanted or "mixed" in precision:
            self.language.cast_base(torch.float16 if precision == "16-mixed" else torch.bfloat16)

    def _make_room(self, store: Store) -> None:
        """Training never cuts a text, so the caps grow until the model may write the longest."""
        positions = getattr(self.files.config.get_text_config(decoder=True), "max_position_embeddings", None)
        for image in store.splits.get("train", []):
            for paragraph in store.paragraphs(image):
                sentences = self.tokenizer.encode(paragraph, self.spec.caps)
                if positions and (count := len(self.prompt_ids) + sum(map(len, sentences))) > positions:
                    raise ParacapError(
                        f"Image {quoted(image)} with the prompt and its paragraph takes {count:,} tokens, "
                        f"and {self.files.name} holds {positions:,}. Shorten it, or choose another model."
                    )
                self.spec.caps = self.tokenizer.widened(self.spec.caps, paragraph)  # type: ignore[attr-defined]

    @property
    def replies(self) -> Replies:
        return Replies(self.files, self.language.whole, self.choose, self.prompt, self.is_plain)

    @property
    def generator(self) -> Generator:
        own = super().generator
        return replace(ReplyGenerator(**vars(own)), policy=self.replies) if self.reads_photos else own

    def prefix(self, features: Tensor) -> Tensor:
        return self.files.prefix(self.language.decoder, self.prompt_ids, features)

    def start(self, regions: Regions) -> tuple[tuple[()], State]:
        hidden, cache = fastest_decoder(self.language).prefill(self.prefix(regions.features))
        return (), State(cache, hidden, hidden.new_full((len(hidden),), END, dtype=torch.long))

    def step(self, memory: tuple[()], state: State, previous: Tensor) -> Step:
        cache, hidden, before = state
        is_token = previous >= FIRST_ID
        if not previous.is_cpu or is_token.any():  # asking would make the host wait for a GPU
            embedded = self.language.embed((previous - FIRST_ID).clamp(min=0))
            after, cache = fastest_decoder(self.language).extend(cache, embedded, is_token)
            hidden = torch.where(is_token[:, None], after, hidden)
        logits, stop_logits = self.choose(
            fastest_decoder(self.language).head(hidden), before, previous, self.is_plain
        )
        return Step(logits, stop_logits, State(cache, hidden, previous))

    def forward(self, regions: Regions, paragraphs: Paragraphs) -> Scores:
        hidden = None if self.reads_photos else self.read_tokens(regions, paragraphs)
        logits = self.read_photos(regions, paragraphs) if hidden is None else self.language.head(hidden)
        previous, real = paragraphs.previous, paragraphs.mask
        before = pad(previous[:, :-1], (1, 0), value=END)
        logits, stop_logits = self.choose(logits, before[real], previous[real], self.is_plain)
        return Scores(logits, stop_logits[paragraphs.ends[real]], hidden=hidden)

    def read_photos(self, regions: Regions, paragraphs: Paragraphs) -> Tensor:
        """[N, V] logits. As in `generate`, the model reads the prompt, and then the reply with a cache."""
        model, logits = self.replies.model, []
        for row, length in enumerate(paragraphs.lengths.tolist()):
            words = paragraphs.words[row, :length]
            is_token = words >= FIRST_ID
            prompt = model(**self.replies.inputs(slice_rows(regions, row, row + 1)), use_cache=True)
            reply = model(input_ids=words[is_token][None] - FIRST_ID, cache=prompt.cache, use_cache=True)
            logits.append(
                torch.cat([prompt.logits[0, -1:], reply.logits[0]])[is_token.cumsum(0) - is_token.long()]
            )
        return torch.cat(logits)

    def read_tokens(self, regions: Regions, paragraphs: Paragraphs) -> Tensor:
        """[N, H] An image's paragraphs share a row and its prefix. Each sees only that and itself."""
        is_new = pad((regions.features[1:] != regions.features[:-1]).flatten(1).any(1), (1, 0), value=True)
        prefix, image_of = self.prefix(regions.features[is_new]), is_new.cumsum(0) - 1
        rows, length = prefix.shape[:2]
        is_token = paragraphs.words >= FIRST_ID
        owners, seen = is_token.nonzero()[:, 0], is_token.cumsum(1)
        counts = image_of[owners].bincount(minlength=rows).tolist()

        def by_row(values: Tensor, filler: int) -> Tensor:
            return pad_sequence(list(values.split(counts)), batch_first=True, padding_value=filler)

        ids, owner = (
            by_row(paragraphs.words[is_token] - FIRST_ID, 0),
            pad(by_row(owners, -2), (length, 0), value=-1),
        )
        in_prefix = torch.arange(length, device=ids.device).expand(rows, -1)
        positions = torch.cat([in_prefix, by_row(length - 1 + seen[is_token], 0)], 1)
        visible = ((owner[:, None] == owner[..., None]) | (owner[:, None] == -1)).tril()
        states = self.language(torch.cat([prefix, self.language.embed(ids)], 1), visible[:, None], positions)

        # Each token is predicted from the state after the one before it, or else from the prefix's last.
        known = torch.cat([states[:, length - 1], states[owner >= 0]])
        earlier = seen - is_token.long()
        place = rows - 1 + (seen[:, -1].cumsum(0) - seen[:, -1])[:, None] + earlier
        return known[torch.where(earlier > 0, place, image_of[:, None])[paragraphs.mask]]
