"""Regions-Hierarchical (Krause, Johnson, Krishna and Fei-Fei, 2017)."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from paracap.bounds import Weight
from paracap.data.batch import Paragraphs, Regions
from paracap.data.spec import DataSpec
from paracap.decoding import Step
from paracap.decoding.states import update_rows
from paracap.models.base.architecture import Scores
from paracap.models.base.model import ParagraphModel
from paracap.models.layers import (
    Linear,
    LstmState,
    Primed,
    PrimedLSTM,
    RegionEmbedding,
    by_sentence,
    mlp,
    zipf_head,
)
from paracap.text.vocabulary import END


class Topic(NamedTuple):
    state: LstmState  # of the sentence RNN
    vector: Tensor  # [B, E]
    stop_logit: Tensor  # [B]


class Memory(NamedTuple):
    """What the pooled regions add to every sentence."""

    gates: Tensor  # [B, 4H] of the sentence RNN
    skip: Tensor | None  # [B, E]


class State(NamedTuple):
    topic: Topic
    words: Primed


class RegionsHierarchical(ParagraphModel):
    """A sentence RNN turns the max-pooled regions into topics, and a two-layer word RNN writes each.

    Args:
        hidden_size: The width of both RNNs.
        embedding_size: The width of a word's embedding, and of a topic.
        region_size: The width that region features are projected to before pooling.
        dropout: The rate on the embeddings, in the topic network and before the output.
        image_at_every_word: Add the pooled regions to the topic, and give it with every word. Off is the
            paper's form, which can go blind.
        stop_weight: The weight of the sentence loss; that of the word loss is 1.
    """

    def __init__(
        self,
        spec: DataSpec,
        hidden_size: int = 512,
        embedding_size: int = 1024,
        region_size: int = 1024,
        dropout: float = 0.5,
        image_at_every_word: bool = True,
        stop_weight: Weight = 5.0,
        **training: Any,
    ) -> None:
        super().__init__(spec, **training)
        self.loss_weights = {"words": 1.0, "stop": stop_weight}
        self.hidden_size = hidden_size
        self.embed_regions = RegionEmbedding(spec.feature_dim, region_size, dropout=0)
        self.pooled_gates = nn.Linear(region_size, 4 * hidden_size)
        self.sentence_gates = Linear(hidden_size, 4 * hidden_size, bias=False)
        self.stop_head = nn.Linear(hidden_size, 1)
        self.topic_mlp = mlp(hidden_size, embedding_size, dropout)
        self.skip = nn.Linear(region_size, embedding_size, bias=False) if image_at_every_word else None
        self.embed_words = nn.Sequential(
            nn.Embedding(len(spec.vocabulary), embedding_size), nn.Dropout(dropout)
        )
        self.word_rnn = PrimedLSTM(embedding_size, hidden_size, layers=2, repeat_primer=image_at_every_word)
        self.word_head = nn.Sequential(nn.Dropout(dropout), zipf_head(hidden_size, len(spec.vocabulary)))

    def start(self, regions: Regions) -> tuple[Memory, State]:
        # Embedded regions are never negative, so the padding's zeros cannot win.
        pooled = self.embed_regions(regions).amax(1)
        memory = Memory(self.pooled_gates(pooled), None if self.skip is None else self.skip(pooled))
        zeros = regions.features.new_zeros(len(pooled), self.word_rnn.input_size)
        topic = Topic(LstmState.zeros(zeros, self.hidden_size), zeros, zeros[:, 0])
        return memory, State(topic, self.word_rnn.blank(zeros))

    def next_topic(self, memory: Memory, before: Topic) -> Topic:
        state = before.state.advanced(memory.gates + self.sentence_gates(before.state.hidden))
        vector = self.topic_mlp(state.hidden)
        if memory.skip is not None:
            vector = vector + memory.skip
        return Topic(state, vector, self.stop_head(state.hidden)[:, 0])

    def open_sentence(self, memory: Memory, state: State) -> State:
        topic = self.next_topic(memory, state.topic)
        return State(topic, self.word_rnn.prime(topic.vector))

    def step(self, memory: Memory, state: State, previous: Tensor) -> Step:
        topic, words = update_rows(previous == END, self.open_sentence, memory, state)
        hidden, words = self.word_rnn.step(self.embed_words(previous), words)
        return Step(self.word_head(hidden), topic.stop_logit, State(topic, words), topic=topic.vector)

    def forward(self, regions: Regions, paragraphs: Paragraphs) -> Scores:
        (memory, state), exists = self.start(regions), paragraphs.sentence_mask
        topics = [self.next_topic(memory, state.topic)]
        for _ in range(exists.shape[1] - 1):
            topics.append(self.next_topic(memory, topics[-1]))
        vectors = torch.stack([topic.vector for topic in topics], 1)[exists]
        stop_logits = torch.stack([topic.stop_logit for topic in topics], 1)[exists]

        # No topic depends on a word, so all M sentences go through the word RNN side by side.
        words = self.embed_words(paragraphs.previous[paragraphs.mask])
        hidden = self.word_rnn.read(words, vectors, by_sentence(paragraphs))
        return Scores(self.word_head(hidden), stop_logits, hidden=hidden)
