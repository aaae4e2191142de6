"""Up-Down (Anderson et al., 2018), over the paragraph as one sequence."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from paracap.data.batch import Paragraphs, Regions
from paracap.data.spec import DataSpec
from paracap.decoding import Step
from paracap.models.base.architecture import Scores
from paracap.models.base.model import ParagraphModel
from paracap.models.kernels.fused_lstms import fused_updown
from paracap.models.kernels.switch import tuned_as
from paracap.models.layers import (
    AdditiveAttention,
    Attendable,
    Linear,
    LstmState,
    RegionEmbedding,
    by_paragraph,
    masked_mean,
    unroll,
    zipf_head,
)


class Memory(NamedTuple):
    regions: Attendable
    mean_gates: Tensor  # [B, 4H] the mean region's part of the attention LSTM's gates


class State(NamedTuple):
    attending: LstmState
    language: LstmState
    attention: Tensor  # [B, R]


class UpDown(ParagraphModel):
    """An attention LSTM looks at the regions before each word, and a language LSTM chooses the word.

    Args:
        hidden_size: The width of both LSTMs and of the attention.
        embedding_size: The width of a word's embedding.
        region_size: The width that region features are projected to.
        dropout: The rate on the embeddings and before the output.
    """

    def __init__(
        self,
        spec: DataSpec,
        hidden_size: int = 512,
        embedding_size: int = 512,
        region_size: int = 512,
        dropout: float = 0.5,
        **training: Any,
    ) -> None:
        super().__init__(spec, **training)
        size = self.hidden_size = hidden_size
        self.embed_regions = RegionEmbedding(spec.feature_dim, region_size, dropout)
        self.embed_words = nn.Sequential(
            nn.Embedding(len(spec.vocabulary), embedding_size), nn.Dropout(dropout)
        )
        self.word_gates = Linear(embedding_size, 4 * size, bias=False)
        self.mean_gates = nn.Linear(region_size, 4 * size)
        self.attending_gates = Linear(2 * size, 4 * size, bias=False)
        self.attend = AdditiveAttention(region_size, size, size)
        self.language_gates = Linear(region_size + 2 * size, 4 * size)
        self.dropout = nn.Dropout(dropout)
        self.word_head = zipf_head(size, len(spec.vocabulary))
        self.stop_head = nn.Linear(size, 1)

    def start(self, regions: Regions) -> tuple[Memory, State]:
        embedded = self.embed_regions(regions)
        mean_gates = self.mean_gates(masked_mean(embedded, regions.mask))
        zeros = LstmState.zeros(regions.features, self.hidden_size)
        state = State(zeros, zeros, regions.features.new_zeros(regions.mask.shape))
        return Memory(self.attend.prepare(embedded, regions.mask), mean_gates), state

    def advance(self, memory: Memory, state: State, word_gates: Tensor) -> tuple[Tensor, State]:
        recurrent = self.attending_gates(torch.cat([state.language.hidden, state.attending.hidden], 1))
        attending = state.attending.advanced(recurrent + memory.mean_gates + word_gates)
        attended, attention = self.attend(memory.regions, attending.hidden)
        inputs = torch.cat([attended, attending.hidden, state.language.hidden], 1)
        language = state.language.advanced(self.language_input(memory, inputs))
        return language.hidden, State(attending, language, attention)

    def language_input(self, memory: Memory, inputs: Tensor) -> Tensor:
        """[B, 4H] the language LSTM's gates, which a subclass may add to."""
        return self.language_gates(inputs)

    def step(self, memory: Memory, state: State, previous: Tensor) -> Step:
        hidden, state = self.advance(memory, state, self.word_gates(self.embed_words(previous)))
        hidden = self.dropout(hidden)
        return Step(self.word_head(hidden), self.stop_head(hidden)[:, 0], state, state.attention)

    @tuned_as(fused_updown)
    def read(self, memory: Memory, state: State, paragraphs: Paragraphs, word_gates: Tensor) -> Tensor:
        """[N, H] the outputs of `advance` along given paragraphs."""
        return unroll(self.advance, memory, state, by_paragraph(paragraphs), word_gates)

    def forward(self, regions: Regions, paragraphs: Paragraphs) -> Scores:
        return self.teacher_forced(*self.start(regions), paragraphs)

    def teacher_forced(self, memory: Any, state: State, paragraphs: Paragraphs) -> Scores:
        word_gates = self.word_gates(self.embed_words(paragraphs.previous[paragraphs.mask]))
        hidden = self.dropout(self.read(memory, state, paragraphs, word_gates))
        stop_logits = self.stop_head(hidden[paragraphs.ends[paragraphs.mask]])[:, 0]
        return Scores(self.word_head(hidden), stop_logits, hidden=hidden)
