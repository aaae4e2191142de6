"""DenseCap-Concat (Krause et al., 2017): the captions of the best regions, each as a sentence."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from paracap.data.batch import Paragraphs, Regions
from paracap.data.spec import DataSpec
from paracap.decoding import Step
from paracap.decoding.states import update_rows
from paracap.models.base.architecture import Scores
from paracap.models.base.model import ParagraphModel
from paracap.models.layers import Primed, PrimedLSTM, RegionEmbedding, by_sentence, zipf_head
from paracap.models.objectives.region_phrases import RegionPhrases
from paracap.text.vocabulary import END

SURE = 20.0  # the stop logit's size


class Memory(NamedTuple):
    primers: Tensor  # [B, R, E]
    ranking: Tensor  # [B, R] the regions, best first
    regions: Tensor  # [B] how many are real


class State(NamedTuple):
    sentences: Tensor  # [B] opened so far
    words: Primed


def detection_scores(regions: Regions) -> Tensor:
    """[B, R] the detector's, or else the boxes' areas."""
    areas = (regions.boxes[..., 2:] - regions.boxes[..., :2]).prod(2)
    return torch.where(regions.scores.any(1, keepdim=True), regions.scores, areas)


class DenseCapConcat(ParagraphModel):
    """A two-layer LSTM captions one region at a time. It learns from phrases of the training paragraphs.

    The paragraph ends with the last region, or at the decoding's `max_sentences`.

    Args:
        hidden_size: The width of the LSTM.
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
        self.loss_weights["stop"] = 0.0
        self.embed_regions = RegionEmbedding(spec.feature_dim, region_size, dropout)
        self.to_primer = nn.Linear(region_size, embedding_size)
        self.embed_words = nn.Sequential(
            nn.Embedding(len(spec.vocabulary), embedding_size), nn.Dropout(dropout)
        )
        self.lstm = PrimedLSTM(embedding_size, hidden_size, layers=2, repeat_primer=True)
        self.word_head = nn.Sequential(nn.Dropout(dropout), zipf_head(hidden_size, len(spec.vocabulary)))
        self.objective = RegionPhrases()

    def primers(self, regions: Regions) -> Tensor:
        """[B, R, E] what the LSTM is given of each region."""
        return self.to_primer(self.embed_regions(regions))

    def read(self, primers: Tensor, paragraphs: Paragraphs) -> Tensor:
        """[N, H]. `primers` has a row for each sentence."""
        return self.lstm.read(
            self.embed_words(paragraphs.previous[paragraphs.mask]), primers, by_sentence(paragraphs)
        )

    def start(self, regions: Regions) -> tuple[Memory, State]:
        ranking = (
            detection_scores(regions)
            .masked_fill(~regions.mask, -torch.inf)
            .argsort(descending=True, stable=True)
        )
        memory = Memory(self.primers(regions), ranking, regions.mask.sum(1))
        return memory, State(0 * memory.regions, self.lstm.blank(regions.features))

    def open_sentence(self, memory: Memory, state: State) -> State:
        rows = torch.arange(len(memory.regions), device=memory.regions.device)
        return State(state.sentences + 1, self.lstm.prime(_primers_of(memory, rows, state.sentences)))

    def step(self, memory: Memory, state: State, previous: Tensor) -> Step:
        sentences, words = update_rows(previous == END, self.open_sentence, memory, state)
        hidden, words = self.lstm.step(self.embed_words(previous), words)
        region = memory.ranking.gather(1, ((sentences - 1) % memory.regions)[:, None])
        attention = torch.zeros_like(memory.ranking, dtype=hidden.dtype).scatter(1, region, 1)
        return Step(
            self.word_head(hidden),
            _stop_logits(sentences, memory.regions),
            State(sentences, words),
            attention,
        )

    def forward(self, regions: Regions, paragraphs: Paragraphs) -> Scores:
        memory, (rows, positions) = self.start(regions)[0], paragraphs.sentence_mask.nonzero().unbind(1)
        hidden = self.read(_primers_of(memory, rows, positions), paragraphs)
        return Scores(
            self.word_head(hidden), _stop_logits(positions + 1, memory.regions[rows]), hidden=hidden
        )


def _primers_of(memory: Memory, rows: Tensor, positions: Tensor) -> Tensor:
    """A paragraph that must be longer goes round the regions again."""
    return memory.primers[rows, memory.ranking[rows, positions % memory.regions[rows]]]


def _stop_logits(sentences: Tensor, regions: Tensor) -> Tensor:
    return torch.where(sentences >= regions, SURE, -SURE)
