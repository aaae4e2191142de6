"""Zheng, Wang and Wang: "Bypass Network for Semantics Driven Image Paragraph Captioning"."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from paracap.bounds import Weight
from paracap.data.batch import Paragraphs, Regions
from paracap.data.spec import DataSpec
from paracap.decoding import Step
from paracap.decoding.states import update_rows
from paracap.models.base.architecture import Scores
from paracap.models.base.model import ParagraphModel
from paracap.models.layers import (
    AdditiveAttention,
    Attendable,
    GRUCell,
    GruState,
    Linear,
    RegionEmbedding,
    SentenceGRU,
    at_mask,
    by_position,
    by_sentence,
    in_token_order,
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

    decoder: GruState  # h_d, with the normalised topic and syntax state as its context
    semantics: GruState  # s_e, of the sentence so far
    tags_read: GruState  # the word-level state of the syntax encoder
    attending: Tensor  # h_a
    topic: Tensor  # h_t
    syntax: Tensor  # h_y
    topic_moments: Moments
    syntax_moments: Moments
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
        time_norm: "prior" counts an observation before the first; "printed" follows Eqs. 5-7 exactly.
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
        word_weight: Weight = 5.0,
        tag_weight: Weight = 5.0,
        stop_weight: Weight = 1.0,
        **training: Any,
    ) -> None:
        super().__init__(spec, **training)
        self.loss_weights = {"words": word_weight, "tags": tag_weight, "stop": stop_weight}  # Eq. 12
        size = self.hidden_size = hidden_size
        self.has_syntax = syntax_stream

        # Topic transition, section 3.2
        self.embed_regions = RegionEmbedding(spec.feature_dim, region_size, dropout=0)
        self.attention_rnn = GRUCell(size + region_size, size)
        self.attend = AdditiveAttention(region_size, size, size)
        self.topic_rnn = GRUCell(region_size + size, size)
        self.topic_mlp = mlp(size, size, dropout)
        self.skip = Linear(region_size, size, bias=False) if attended_skip else None
        self.stop_head = nn.Linear(size, 1)

        # Sentence generation, section 3.3
        self.topic_norm = TimeNorm(size, time_norm)
        self.syntax_norm = TimeNorm(size, time_norm if syntax_stream else "none")
        self.embed_words = nn.Embedding(len(spec.vocabulary), embedding_size)
        self.decoder = SentenceGRU(embedding_size, size, 2 * size if syntax_stream else size)
        self.semantic_mlp = mlp(size, size, dropout)
        self.semantic_encoder = SentenceGRU(size, size)
        self.word_head = Linear(size, len(spec.vocabulary))
        if syntax_stream:
            self.syntax_mlp = mlp(size, size, dropout)
            self.tag_head = nn.Linear(size, 1 + len(TAGS))
            self.embed_tags = nn.Embedding(1 + len(TAGS), tag_size)
            self.tag_encoder = SentenceGRU(tag_size, size)
            self.syntax_rnn = GRUCell(size, size)

    def start(self, regions: Regions) -> tuple[Memory, State]:
        embedded = self.embed_regions(regions)
        memory = Memory(self.attend.prepare(embedded, regions.mask), masked_mean(embedded, regions.mask))
        zeros = regions.features.new_zeros(len(embedded), self.hidden_size)
        return memory, State(
            decoder=self.decoder.blank(zeros),
            semantics=GruState(zeros),
            tags_read=GruState(zeros),
            attending=zeros,
            topic=zeros,
            syntax=zeros,
            topic_moments=self.topic_norm.start(zeros),
            syntax_moments=self.syntax_norm.start(zeros),
            stop_logit=zeros[:, 0],
            attention=zeros.new_zeros(regions.mask.shape),
        )

    def open_sentence(self, memory: Memory, state: State) -> State:
        """The topic transition: from the last sentence's two summaries to the next one's context."""
        summary = torch.cat([state.semantics.hidden, memory.mean], 1)
        attending = self.attention_rnn(summary, state.attending)  # Eq. 1
        attended, attention = self.attend(memory.regions, attending)  # Eq. 2
        topic_state = self.topic_rnn(torch.cat([attended, attending], 1), state.topic)  # Eq. 3
        topic = self.topic_mlp(topic_state)  # Eq. 4
        if self.skip is not None:
            topic = topic + self.skip(attended)
        context, topic_moments = self.topic_norm(topic, state.topic_moments)  # Eq. 5

        syntax, syntax_moments = state.syntax, state.syntax_moments
        if self.has_syntax:
            syntax = self.syntax_rnn(state.tags_read.hidden, syntax)
            normalised, syntax_moments = self.syntax_norm(syntax, syntax_moments)  # Eq. 5
            context = torch.cat([context, normalised], 1)
        zeros = GruState(torch.zeros_like(state.attending))
        return State(
            decoder=self.decoder.open(context),
            semantics=zeros,
            tags_read=zeros,
            attending=attending,
            topic=topic_state,
            syntax=syntax,
            topic_moments=topic_moments,
            syntax_moments=syntax_moments,
            stop_logit=self.stop_head(topic_state)[:, 0],  # Eq. 4
            attention=attention,
        )

    def step(self, memory: Memory, state: State, previous: Tensor) -> Step:
        state = update_rows(previous == END, self.open_sentence, memory, state)
        decoder = self.decoder.step(self.embed_words(previous), state.decoder)
        streams = self.semantic_mlp(decoder.hidden)
        state = state._replace(
            decoder=decoder, semantics=self.semantic_encoder.step(streams, state.semantics)
        )
        tags = None
        if self.has_syntax:
            syntactic = self.syntax_mlp(decoder.hidden)
            tags = self.tag_head(syntactic).argmax(1)
            state = state._replace(tags_read=self.tag_encoder.step(self.embed_tags(tags), state.tags_read))
            streams = streams + syntactic
        topic = decoder.context[:, : self.hidden_size]  # type: ignore[index]
        return Step(self.word_head(streams), state.stop_logit, state, state.attention, tags, topic)  # Eq. 8

    def forward(self, regions: Regions, paragraphs: Paragraphs) -> Scores:
        memory, state = self.start(regions)
        words, tags = self.embed_words(paragraphs.previous[paragraphs.mask]), paragraphs.tags[paragraphs.mask]
        exists = paragraphs.sentence_mask
        if self.has_syntax:  # the tags are given, so those of all sentences are read at once
            sentences = by_sentence(paragraphs)
            tags_read = self.tag_encoder.read(self.embed_tags(sentences.take(tags)), sentences)
            tag_summaries = at_mask(sentences.final(tags_read), exists).unbind(1)

        # Each topic needs the decoder's states of the sentence before, so the sentences go one by one.
        positions = by_position(paragraphs)
        decoded, semantic, stop_logits = [], [], []
        for j, sentences in enumerate(positions):
            state = self.open_sentence(memory, state)
            stop_logits.append(state.stop_logit)
            decoded.append(self.decoder.read(sentences.take(words), sentences, state.decoder))
            semantic.append(self.semantic_mlp(decoded[-1]))
            if j + 1 < len(positions):
                summaries = sentences.final(self.semantic_encoder.read(semantic[-1], sentences))
                state = state._replace(semantics=GruState(at_mask(summaries, exists[:, j])))
                if self.has_syntax:
                    state = state._replace(tags_read=GruState(tag_summaries[j]))

        streams, losses = in_token_order(semantic, positions), {}
        if self.has_syntax:
            syntactic = self.syntax_mlp(in_token_order(decoded, positions))
            losses["tags"] = cross_entropy(self.tag_head(syntactic).float(), tags, reduction="sum")  # Eq. 10
            streams = streams + syntactic
        stops = torch.stack(stop_logits, 1)[exists]
        return Scores(self.word_head(streams), stops, losses, streams)  # Eq. 8
