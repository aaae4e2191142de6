"""A pretrained vision-language model. Its visual tokens are the regions, and a LoRA adapter is trained."""

import copy
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from paracap import limits
from paracap.data.batch import Paragraphs, Regions
from paracap.data.feature_source import describe_source, is_from_photos
from paracap.data.spec import DataSpec
from paracap.decoding import Step
from paracap.errors import ParacapError, require, require_at_most
from paracap.hub import DEFAULT_MODEL
from paracap.hub.download import needing_the_extra
from paracap.hub.tokenizer import FIRST_ID, HubTokenizer
from paracap.models.base.architecture import BaseWeights, Scores
from paracap.models.base.model import ParagraphModel
from paracap.models.kernels.fused_llama import fastest_decoder
from paracap.models.layers.plain_prose import PlainProse
from paracap.models.layers.sentence_choices import SentenceChoices
from paracap.text.vocabulary import END
from paracap.vision.devices import has_bfloat16

PROMPT = "Describe the scene in plain sentences."


class State(NamedTuple):
    cache: Any
    hidden: Tensor  # [B, H] after the last token
    before: Tensor  # [B] the id before `previous`


class Pretrained(ParagraphModel):
    """The language half of the store's extractor. It reads and writes paragraphs as typed.

    Args:
        prompt: What the model is asked, beside the photo.
        plain_prose: Rule out Markdown and talk of "the image", which an adapter learns to leave out anyway.
        rank: Of the adapter. 0 leaves the model as it is, with nothing to train.
        dropout: The rate on the adapter's inputs.
        gradient_checkpointing: Compute each layer again in the backward pass, which saves memory.
        bfloat16: Train with the frozen weights in bfloat16. By default, where the device is built for it.
    """

    most_rows = 32  # each has a key-value cache
    is_plottable = False

    def __init__(
        self,
        spec: DataSpec,
        prompt: str = PROMPT,
        plain_prose: bool = False,
        rank: int = 8,
        dropout: float = 0.0,
        gradient_checkpointing: bool = False,
        bfloat16: bool | None = None,
        **training: Any,
    ) -> None:
        super().__init__(spec, **training)
        require("at least 0", rank=rank)
        require_at_most(limits.ADAPTER_RANK, rank=rank)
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
            from paracap.hub.vision_language import VisionLanguageModel

            self.files = VisionLanguageModel(source["extractor"], source["revision"])
            self.files.require_digest(source["weights"])
            self.language = self.files.language_half(torch.bfloat16 if bfloat16 else torch.float32)
            if rank:
                self.language.add_adapter(rank, dropout)
        if gradient_checkpointing:
            self.language.decoder.activation_checkpointing_enable({"use_reentrant": False})
        self.base = BaseWeights(self.files.name, self.files.revision, self.files.digest)
        self.prompt_ids = self.files.prompt_ids(prompt)
        self.tokenizer = HubTokenizer(
            self.files.inputs.tokenizer, self.language.head.out_features, self.files.before_reply
        )
        self.choose = SentenceChoices(self.tokenizer, self.language.end_ids)
        self.is_plain = plain_prose
        self.plain_prose = PlainProse(self.tokenizer.pieces) if plain_prose else nn.Identity()
        self.train()  # transformers hands it over in evaluation mode

    def prompted(self, prompt: str) -> Self:
        """The same weights with another prompt, whose answer is the model's own."""
        model = copy.copy(self)
        model.is_plain, model.prompt_ids = False, self.files.prompt_ids(prompt)
        return model

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if stage == "fit" and not self.hparams["rank"]:
            raise ParacapError("With rank 0 there is nothing to train. Set model.rank to 1 or more.")
        precision, wanted = self.trainer.precision, self.hparams["bfloat16"]
        if wanted is None:
            wanted = (
                stage == "fit" and precision == "32-true" and has_bfloat16(self.trainer.strategy.root_device)
            )
        if wanted or "mixed" in precision:
            self.language.cast_base(torch.float16 if precision == "16-mixed" else torch.bfloat16)

    def prefix(self, features: Tensor) -> Tensor:
        """[B, P, H] the prompt's embeddings, with the regions in place of its image tokens."""
        if features.shape[1] != self.files.visual_tokens:
            raise ParacapError(
                f"The model reads {self.files.visual_tokens} regions an image, not {features.shape[1]}. "
                "Give it photos, or the regions that it made of them."
            )
        ids = torch.tensor(self.prompt_ids, device=features.device)
        embedded = self.language.embed(ids).expand(len(features), -1, -1)
        is_image = (ids == self.files.config.image_token_id)[:, None]
        return embedded.masked_scatter(is_image, features.to(embedded.dtype))

    def choices(self, hidden: Tensor, before: Tensor, previous: Tensor) -> tuple[Tensor, Tensor]:
        """The logits and the stop logits after the ids `before` and `previous`."""
        logits = fastest_decoder(self.language).head(hidden)
        if self.is_plain:
            logits = self.plain_prose(logits, previous, (previous == END) & (before == END))
        return self.choose(logits, before, previous)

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
        logits, stop_logits = self.choices(hidden, before, previous)
        return Step(logits, stop_logits, State(cache, hidden, previous))

    def forward(self, regions: Regions, paragraphs: Paragraphs) -> Scores:
        """Neighbouring paragraphs of an image share a row and its prefix. Each sees only that and itself."""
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
        hidden = known[torch.where(earlier > 0, place, image_of[:, None])[paragraphs.mask]]
        previous = paragraphs.previous
        before = pad(previous[:, :-1], (1, 0), value=END)
        logits, stop_logits = self.choices(hidden, before[paragraphs.mask], previous[paragraphs.mask])
        return Scores(logits, stop_logits[paragraphs.ends[paragraphs.mask]], hidden=hidden)
