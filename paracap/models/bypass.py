"""Zheng, Wang and Wang: "Bypass Network for Semantics Driven Image Paragraph Captioning"."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from paracap.data.batch import Paragraphs, Regions
from paracap.data.spec import DataSpec
from paracap.decoding import Step
from paracap.decoding.states import update_rows
from paracap.errors import require
from paracap.models.base.model import ParagraphModel
from paracap.models.base.objective import Scores
from paracap.models.kernels.packing import pack_by_position, pack_sentences, unpack
from paracap.models.layers import (
    AdditiveAttention,
    Attendable,
    LoopGRUCell,
    LoopLinear,
    RegionEmbedding,
    SentenceGRU,
    at_mask,
    masked_mean,
    mlp,
)
from paracap.models.layers.time_norm import Moments, TimeNorm, TimeNormForm
from paracap.text.tagging import TAGS
from paracap.text.vocabulary import END


class Memory(NamedTuple):
    regions: Attendable
    mean: Tensor  # v̄


class State(NamedTuple):
    """The first three change with each word, and the rest with each sentence."""

    decoder: Tensor  # h_d
    semantics: Tensor  # s_e, of the sentence so far
    tags_read: Tensor  # the word-level state of the syntax encoder
    attending: Tensor  # h_a
    topic: Tensor  # h_t
    syntax: Tensor  # h_y
    topic_moments: Moments
    syntax_moments: Moments
    context: Tensor  # the normalised topic and syntax state, which the decoder reads
    context_gates: Tensor  # their part of the decoder's gates
    stop_logit: Tensor  # [B]
    attention: Tensor  # [B, R]


class Bypass(ParagraphModel):
    """Topics follow the meaning of the earlier sentences, while their syntax takes a bypass.

    Args:
        hidden_size: The width of every GRU and MLP.
        embedding_size: The width of a word's embedding.
        region_size: The width that region features are projected to.
        tag_size: The width of a tag's embedding.
        dropout: The rate in the MLPs.
        syntax_stream: Off gives the paper's Baseline: one undivided stream, and no tag loss.
        time_norm: "prior" counts an observation before the first; "printed" is Eqs. 5-7 to the letter.
        attended_skip: Add the attended feature to the topic. Off is the paper's form, which can go blind.
        word_weight: The weight of Eq. 9.
        tag_weight: The weight of Eq. 10.
        stop_weight: The weight of Eq. 11.
    """

    def __init__(
        self,
        spec: DataSpec,
        hidden_size: int = 512,
        embedding_size: int = 512,
        region_size: int = 512,
        tag_size: int = 64,
        dropout: float = 0.5,
        syntax_stream: bool = True,
        time_norm: TimeNormForm = "prior",
        attended_skip: bool = True,
        word_weight: float = 5.0,
        tag_weight: float = 5.0,
        stop_weight: float = 1.0,
        **training: Any,
    ) -> None:
        super().__init__(spec, **training)
        require("at least 0", word_weight=word_weight, tag_weight=tag_weight, stop_weight=stop_weight)
        self.loss_weights = {"words": word_weight, "tags": tag_weight, "stop": stop_weight}  # Eq. 12
        size = self.hidden_size = hidden_size
        self.has_syntax = syntax_stream
        self.context_size = 2 * size if syntax_stream else size

        # Topic transition, section 3.2
        self.embed_regions = RegionEmbedding(spec.feature_dim, region_size, dropout=0)
        self.attention_rnn = LoopGRUCell(size + region_size, size)
        self.attend = AdditiveAttention(region_size, size, size)
        self.topic_rnn = LoopGRUCell(region_size + size, size)
        self.topic_mlp = mlp(size, size, dropout)
        self.skip = LoopLinear(region_size, size, bias=False) if attended_skip else None
        self.stop_head = nn.Linear(size, 1)

        # Sentence generation, section 3.3
        self.topic_norm = TimeNorm(size, time_norm)
        self.syntax_norm = TimeNorm(size, time_norm if syntax_stream else "none")
        self.embed_words = nn.Embedding(len(spec.vocabulary), embedding_size)
        self.decoder = SentenceGRU(embedding_size, size, self.context_size)
        self.semantic_mlp = mlp(size, size, dropout)
        self.semantic_encoder = SentenceGRU(size, size)
        self.word_head = LoopLinear(size, len(spec.vocabulary))
        if syntax_stream:
            self.syntax_mlp = mlp(size, size, dropout)
            self.tag_head = nn.Linear(size, 1 + len(TAGS))
            self.embed_tags = nn.Embedding(1 + len(TAGS), tag_size)
            self.tag_encoder = SentenceGRU(tag_size, size)
            self.syntax_rnn = LoopGRUCell(size, size)

    def start(self, regions: Regions) -> tuple[Memory, State]:
        embedded = self.embed_regions(regions)
        memory = Memory(self.attend.prepare(embedded, regions.mask), masked_mean(embedded, regions.mask))
        zeros = regions.features.new_zeros(len(embedded), self.hidden_size)
        return memory, State(
            decoder=zeros,
            semantics=zeros,
            tags_read=zeros,
            attending=zeros,
            topic=zeros,
            syntax=zeros,
            topic_moments=self.topic_norm.start(zeros),
            syntax_moments=self.syntax_norm.start(zeros),
            context=zeros.new_zeros(len(zeros), self.context_size),
            context_gates=zeros.new_zeros(len(zeros), 3 * self.hidden_size),
            stop_logit=zeros[:, 0],
            attention=zeros.new_zeros(regions.mask.shape),
        )

    def open_sentence(self, memory: Memory, state: State) -> State:
        """The topic transition: from the last sentence's two summaries to the next one's context."""
        attending = self.attention_rnn(torch.cat([state.semantics, memory.mean], 1), state.attending)  # Eq. 1
        attended, attention = self.attend(memory.regions, attending)  # Eq. 2
        topic_state = self.topic_rnn(torch.cat([attended, attending], 1), state.topic)  # Eq. 3
        topic = self.topic_mlp(topic_state)  # Eq. 4
        if self.skip is not None:
            topic = topic + self.skip(attended)
        context, topic_moments = self.topic_norm(topic, state.topic_moments)  # Eq. 5

        syntax, syntax_moments = state.syntax, state.syntax_moments
        if self.has_syntax:
            syntax = self.syntax_rnn(state.tags_read, syntax)
            normalised, syntax_moments = self.syntax_norm(syntax, syntax_moments)  # Eq. 5
            context = torch.cat([context, normalised], 1)
        zeros = torch.zeros_like(state.decoder)
        return State(
            decoder=zeros,
            semantics=zeros,
            tags_read=zeros,
            attending=attending,
            topic=topic_state,
            syntax=syntax,
            topic_moments=topic_moments,
            syntax_moments=syntax_moments,
            context=context,
            context_gates=state.context_gates,
            stop_logit=self.stop_head(topic_state)[:, 0],  # Eq. 4
            attention=attention,
        )

    def _open_for_steps(self, memory: Memory, state: State) -> State:
        state = self.open_sentence(memory, state)
        return state._replace(context_gates=self.decoder.context_gates(state.context))

    def step(self, memory: Memory, state: State, previous: Tensor) -> Step:
        state = update_rows(previous == END, self._open_for_steps, memory, state)
        decoder = self.decoder.step(self.embed_words(previous), state.decoder, state.context_gates)
        streams = self.semantic_mlp(decoder)
        state = state._replace(
            decoder=decoder, semantics=self.semantic_encoder.step(streams, state.semantics)
        )
        tags = None
        if self.has_syntax:
            syntactic = self.syntax_mlp(decoder)
            tags = self.tag_head(syntactic).argmax(1)
            state = state._replace(tags_read=self.tag_encoder.step(self.embed_tags(tags), state.tags_read))
            streams = streams + syntactic
        topic = state.context[:, : self.hidden_size]
        return Step(self.word_head(streams), state.stop_logit, state, state.attention, tags, topic)  # Eq. 8

    def forward(self, regions: Regions, paragraphs: Paragraphs) -> Scores:
        memory, state = self.start(regions)
        embedded, tags = (
            self.embed_words(paragraphs.previous[paragraphs.mask]),
            paragraphs.tags[paragraphs.mask],
        )
        exists = paragraphs.sentence_mask
        if self.has_syntax:  # the tags are given, so those of all sentences are read at once
            everything = pack_sentences(paragraphs)
            tags_read = self.tag_encoder.read(self.embed_tags(tags[everything.tokens]), everything)
            tag_summaries = at_mask(everything.final(tags_read), exists).unbind(1)

        # Each topic needs the decoder's states of the sentence before, so the sentences go one by one.
        packings = pack_by_position(paragraphs)
        decoded, semantic, stop_logits = [], [], []
        for j, packing in enumerate(packings):
            state = self.open_sentence(memory, state)
            stop_logits.append(state.stop_logit)
            words = embedded.index_select(0, packing.tokens)
            decoded.append(self.decoder.read(words, packing, state.context[packing.rows]))
            semantic.append(self.semantic_mlp(decoded[-1]))
            if j + 1 < len(packings):
                summaries = packing.final(self.semantic_encoder.read(semantic[-1], packing))
                state = state._replace(semantics=at_mask(summaries, exists[:, j]))
                if self.has_syntax:
                    state = state._replace(tags_read=tag_summaries[j])

        streams, losses = unpack(semantic, packings), {}
        if self.has_syntax:
            syntactic = self.syntax_mlp(unpack(decoded, packings))
            losses["tags"] = cross_entropy(self.tag_head(syntactic).float(), tags, reduction="sum")  # Eq. 10
            streams = streams + syntactic
        stops = torch.stack(stop_logits, 1)[exists]
        return Scores(self.word_head(streams), stops, losses)  # Eq. 8
