"""ParaCNN (Yan, Hua and Robertson, 2020): convolutions plan the sentences, and write their words."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from paracap.bounds import Weight
from paracap.data.batch import Paragraphs, Regions
from paracap.data.spec import DataSpec
from paracap.decoding import Step
from paracap.decoding.states import take_rows, update_rows
from paracap.models.base.architecture import Scores
from paracap.models.base.model import ParagraphModel
from paracap.models.layers import (
    AdditiveAttention,
    Attendable,
    RegionEmbedding,
    at_mask,
    masked_mean,
    zipf_head,
)
from paracap.models.layers.convolution import GatedConvolution, WeightNormLinear, Windows
from paracap.models.layers.transformer import Attention
from paracap.models.objectives.twin import BackwardTwin
from paracap.text.vocabulary import END

KERNEL, TOPIC_BLOCKS, WORD_BLOCKS, ATTENDING_BLOCKS = 5, 4, 3, (0, 2)
HEADS = 8  # or fewer, where that does not divide the width
HALF = math.sqrt(0.5)  # keeps the variance of a residual sum


class Memory(NamedTuple):
    image: Tensor  # [B, region size]
    regions: dict[int, Attendable]  # for each word block that attends


class Sentence(NamedTuple):
    topic: Tensor  # [B, H]
    topic_caches: list[Tensor]
    word_caches: list[Tensor]
    length: Tensor  # [B] tokens so far


class State(NamedTuple):
    sentence: Sentence
    features: Tensor  # [B, W, H] of the sentence's last W tokens, in any order


class ParaCnn(ParagraphModel):
    """Each topic is convolved from the image and the sentences before, and each word from those before it.

    Args:
        hidden_size: The width of every block.
        embedding_size: The width of a word's embedding.
        region_size: The width that region features are projected to.
        dropout: The rate before each convolution and before the output.
        twin_weight: The weight of the distance to a backward twin's features.
        critic_weight: That of a critic who tells them apart. With both at 0, there is no twin.
    """

    def __init__(
        self,
        spec: DataSpec,
        hidden_size: int = 512,
        embedding_size: int = 512,
        region_size: int = 512,
        dropout: float = 0.1,
        twin_weight: Weight = 1.0,
        critic_weight: Weight = 1.0,
        **training: Any,
    ) -> None:
        super().__init__(spec, **training)
        size, self.summed_tokens = hidden_size, spec.caps.words + 1
        self.embed_regions = RegionEmbedding(spec.feature_dim, region_size, dropout)
        self.embed_words = nn.Embedding(len(spec.vocabulary), embedding_size)
        self.self_attention = Attention(size, math.gcd(size, HEADS))
        self.topic_input = WeightNormLinear(size + region_size, size)
        self.topic_blocks: Any = nn.ModuleList(
            GatedConvolution(size, size, KERNEL, dropout) for _ in range(TOPIC_BLOCKS)
        )
        self.topic_output = WeightNormLinear(size, size)

        widths = [embedding_size + size] + [size] * (WORD_BLOCKS - 1)
        self.blocks: Any = nn.ModuleList(GatedConvolution(width, size, KERNEL, dropout) for width in widths)
        self.first_residual = WeightNormLinear(widths[0], size)
        self.to_query = WeightNormLinear(embedding_size, size) if embedding_size != size else nn.Identity()
        self.to_values = nn.Linear(region_size, size) if region_size != size else nn.Identity()
        self.attend: Any = nn.ModuleDict(
            {str(n): AdditiveAttention(size, size, size) for n in ATTENDING_BLOCKS}
        )
        self.to_features = nn.Sequential(WeightNormLinear(size, size), nn.ReLU())
        self.word_head = nn.Sequential(nn.Dropout(dropout), zipf_head(size, len(spec.vocabulary)))
        self.stop_head = nn.Linear(size, 1)
        if twin_weight or critic_weight:
            self.objective = BackwardTwin(self, size, twin_weight, critic_weight)

    def start(self, regions: Regions) -> tuple[Memory, State]:
        embedded = self.embed_regions(regions)
        image, values = embedded.amax(1), self.to_values(embedded)  # never negative, so padding cannot win
        keyed = {int(n): attend.prepare(values, regions.mask) for n, attend in self.attend.items()}
        zeros = regions.features.new_zeros(len(image), self.stop_head.in_features)
        topic_caches, word_caches = (
            [one.blank(zeros) for one in own] for own in (self.topic_blocks, self.blocks)
        )
        sentence = Sentence(zeros, topic_caches, word_caches, zeros.new_zeros(len(zeros), dtype=torch.long))
        return Memory(image, keyed), State(sentence, zeros[:, None].repeat(1, self.summed_tokens, 1))

    def context(self, features: Tensor, mask: Tensor) -> Tensor:
        """[B, H] the mean of a sentence's `features` [B, W, H] after self-attention."""
        return masked_mean(self.self_attention.among(features, mask), mask)

    def next_topic(self, image: Tensor, context: Tensor, caches: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """One step of the convolutions along the sentences."""
        hidden, after = self.topic_input(torch.cat([context, image], 1)), []
        for block, cache in zip(self.topic_blocks, caches, strict=True):
            gated, cache = block.step(hidden, cache)
            hidden = (hidden + gated) * HALF
            after.append(cache)
        return self.topic_output(hidden), after

    def residual(self, number: int, inputs: Tensor, outputs: Tensor) -> Tensor:
        return ((inputs if number else self.first_residual(inputs)) + outputs) * HALF

    def open_sentence(self, given: tuple[Tensor, Tensor], before: Sentence) -> Sentence:
        image, features = given
        mask = torch.arange(self.summed_tokens, device=image.device) < before.length.clamp(min=1)[:, None]
        context = self.context(features, mask) * (before.length > 0)[:, None]  # the first is zero
        topic, caches = self.next_topic(image, context, before.topic_caches)
        return Sentence(topic, caches, [0 * one for one in before.word_caches], 0 * before.length)

    def step(self, memory: Memory, state: State, previous: Tensor) -> Step:
        sentence = update_rows(
            previous == END, self.open_sentence, (memory.image, state.features), state.sentence
        )
        words = self.embed_words(previous)
        hidden, query, caches = torch.cat([words, sentence.topic], 1), self.to_query(words), []
        for number, (block, cache) in enumerate(zip(self.blocks, sentence.word_caches, strict=True)):
            gated, cache = block.step(hidden, cache)
            if number in memory.regions:  # the attended region takes the gated output's place
                gated, attention = self.attend[str(number)](memory.regions[number], gated + query)
            hidden = self.residual(number, hidden, gated)
            caches.append(cache)
        hidden = self.to_features(hidden)
        rows = torch.arange(len(hidden), device=hidden.device)
        state.features[rows, sentence.length % self.summed_tokens] = hidden.to(state.features.dtype)
        state = State(sentence._replace(word_caches=caches, length=sentence.length + 1), state.features)
        return Step(
            self.word_head(hidden), self.stop_head(hidden)[:, 0], state, attention, topic=sentence.topic
        )

    def forward(self, regions: Regions, paragraphs: Paragraphs) -> Scores:
        (memory, state), real = self.start(regions), paragraphs.mask
        all_words, position = self.embed_words(paragraphs.previous[real]), paragraphs.sentence_index[real]
        all_lengths = at_mask(paragraphs.sentence_lengths, paragraphs.sentence_mask)
        caches, context, features = state.sentence.topic_caches, state.sentence.topic, []

        # A topic needs the features of the sentence before. Within a sentence, all words go at once.
        for j in range(all_lengths.shape[1]):
            going = all_lengths[:, j].nonzero()[:, 0]
            all_lengths, memory, caches, context = take_rows((all_lengths, memory, caches, context), going)
            topic, caches = self.next_topic(memory.image, context, caches)
            lengths, words = all_lengths[:, j], all_words[position == j]
            rows, windows = torch.repeat_interleave(lengths), Windows.of(lengths, KERNEL)
            hidden, query = torch.cat([words, take_rows(topic, rows)], 1), self.to_query(words)
            for number, block in enumerate(self.blocks):
                gated = block(hidden, windows)
                if number in memory.regions:
                    gated = self.attend[str(number)].for_tokens(memory.regions[number], gated + query, rows)
                hidden = self.residual(number, hidden, gated)
            features.append(self.to_features(hidden))
            if j + 1 < all_lengths.shape[1]:
                to_end = lengths[:, None] - torch.arange(int(lengths.max()), device=lengths.device)
                context = self.context(
                    at_mask(features[-1], to_end > 0), (to_end > 0) & (to_end <= self.summed_tokens)
                )

        hidden = torch.cat(features)[position.argsort(stable=True).argsort()]
        return Scores(
            self.word_head(hidden), self.stop_head(hidden[paragraphs.ends[real]])[:, 0], hidden=hidden
        )
