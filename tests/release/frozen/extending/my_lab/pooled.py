import torch
from torch import nn

from paracap.decoding import Step
from paracap.models import ParagraphModel, Scores
from paracap.models.layers import RegionEmbedding, masked_mean


class PooledGRU(ParagraphModel):
    """A GRU that sees the mean region beside every word."""

    def __init__(
        self,
        spec,
        hidden_size: int = 512,
        embedding_size: int = 512,
        region_size: int = 512,
        dropout: float = 0.5,
        **training,
    ):
        super().__init__(spec, **training)
        self.embed_regions = RegionEmbedding(spec.feature_dim, region_size, dropout)
        self.embed_words = nn.Embedding(len(spec.vocabulary), embedding_size)
        self.gru = nn.GRU(embedding_size + region_size, hidden_size, batch_first=True)
        self.word_head = nn.Linear(hidden_size, len(spec.vocabulary))
        self.stop_head = nn.Linear(hidden_size, 1)

    def start(self, regions):
        image = masked_mean(self.embed_regions(regions), regions.mask)
        return image, image.new_zeros(len(image), self.gru.hidden_size)

    def read(self, image, state, words):
        beside = image[:, None].expand(-1, words.shape[1], -1)
        return self.gru(torch.cat([self.embed_words(words), beside], 2), state[None])[0]

    def step(self, memory, state, previous):
        state = self.read(memory, state, previous[:, None])[:, 0]
        return Step(self.word_head(state), self.stop_head(state)[:, 0], state)

    def forward(self, regions, paragraphs):
        states = self.read(*self.start(regions), paragraphs.previous)
        return Scores(self.word_head(states[paragraphs.mask]), self.stop_head(states[paragraphs.ends])[:, 0])
