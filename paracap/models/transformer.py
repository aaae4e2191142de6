"""A Transformer encoder over the regions and their boxes, and a decoder over the paragraph."""

import math
from typing import Annotated, Any, NamedTuple

import torch
from torch import Tensor, nn

from paracap.bounds import Count, Limit, Natural
from paracap.data.batch import Paragraphs, Regions
from paracap.data.spec import DataSpec
from paracap.decoding import Step
from paracap.errors import ParacapError
from paracap.models.base.architecture import Scores
from paracap.models.base.model import ParagraphModel
from paracap.models.layers import RegionEmbedding, tied_linear
from paracap.models.layers.transformer import Cache, DecoderLayer, EncoderLayer, KeysValues
from paracap.text.vocabulary import END


class Memory(NamedTuple):
    regions: tuple[KeysValues, ...]  # for each decoder layer
    mask: Tensor  # [B, R]


class State(NamedTuple):
    caches: tuple[Cache, ...]  # for each decoder layer
    filled: Tensor  # [B, steps] the places of the caches that hold this paragraph's tokens
    opened: Tensor  # [B] sentences begun


class Transformer(ParagraphModel):
    """Pre-norm layers. The output layer shares the word embeddings.

    Args:
        hidden_size: The width of the layers. Their feed-forward parts are four times as wide.
        embedding_size: The width of a word's embedding.
        region_size: The width that region features are projected to.
        dropout: The rate on the embeddings and on each residual branch.
        heads: Attention heads.
        encoder_layers: Layers over the regions.
        decoder_layers: Layers over the words.
    """

    rates: Tensor

    def __init__(
        self,
        spec: DataSpec,
        hidden_size: int = 512,
        embedding_size: int = 512,
        region_size: int = 512,
        dropout: float = 0.2,
        heads: Count = 4,
        encoder_layers: Annotated[Natural, Limit(100)] = 1,
        decoder_layers: Annotated[Count, Limit(100)] = 2,
        **training: Any,
    ) -> None:
        super().__init__(spec, **training)
        if hidden_size % heads or hidden_size % 4:
            raise ParacapError(f"hidden_size ({hidden_size}) must be a multiple of 4 and of heads ({heads}).")
        size = hidden_size
        self.dropout = nn.Dropout(dropout)

        self.embed_regions = RegionEmbedding(spec.feature_dim, region_size, dropout)
        self.regions_in = nn.Linear(region_size, size)
        self.embed_boxes = nn.Sequential(nn.Linear(7, size), nn.ReLU(), nn.Linear(size, size))
        self.encoder = nn.ModuleList(EncoderLayer(size, heads, dropout) for _ in range(encoder_layers))
        self.encoder_norm = nn.LayerNorm(size)

        self.embed_words = nn.Embedding(len(spec.vocabulary), embedding_size)
        nn.init.normal_(self.embed_words.weight, std=embedding_size**-0.5)
        # The position code's, made here since Apple's MPS has no logspace.
        self.register_buffer("rates", torch.logspace(0, -3, size // 4), persistent=False)
        resized = embedding_size != size
        self.words_in = nn.Linear(embedding_size, size, bias=False) if resized else nn.Identity()
        self.words_out = nn.Linear(size, embedding_size, bias=False) if resized else nn.Identity()
        self.decoder = nn.ModuleList(DecoderLayer(size, heads, dropout) for _ in range(decoder_layers))
        self.decoder_norm = nn.LayerNorm(size)
        self.word_bias = nn.Parameter(torch.zeros(len(spec.vocabulary)))
        self.stop_head = nn.Linear(size, 1)

    def encode(self, regions: Regions) -> Memory:
        extent = regions.boxes[..., 2:] - regions.boxes[..., :2]
        geometry = torch.cat([regions.boxes, extent, extent.prod(-1, keepdim=True)], -1)
        embedded = self.embed_regions(regions)[regions.mask]
        hidden = self.regions_in(embedded) + self.embed_boxes(geometry[regions.mask])
        for layer in self.encoder:
            hidden = layer(hidden, regions.mask)
        hidden = self.encoder_norm(hidden)
        layers: Any = self.decoder
        keys_values = (layer.to_regions.keys_values(hidden, regions.mask) for layer in layers)
        return Memory(tuple(keys_values), regions.mask)

    def embed(self, previous: Tensor, place: Tensor, sentence: Tensor) -> Tensor:
        """Words with their position code, half of which counts tokens and half sentences."""
        words = self.words_in(self.embed_words(previous) * math.sqrt(self.embed_words.embedding_dim))
        angles = torch.cat([place[..., None] * self.rates, sentence[..., None] * self.rates], -1)
        return self.dropout(words + torch.cat([angles.sin(), angles.cos()], -1).to(words.dtype))

    def word_head(self, hidden: Tensor) -> Tensor:
        return tied_linear(self.words_out(hidden), self.embed_words, self.word_bias)

    def start(self, regions: Regions) -> tuple[Memory, State]:
        memory = self.encode(regions)
        caches = tuple(Cache.empty(keys_values.keys) for keys_values in memory.regions)
        return memory, State(
            caches, regions.mask[:, :0], regions.mask.new_zeros(len(regions.mask), dtype=torch.long)
        )

    def step(self, memory: Memory, state: State, previous: Tensor) -> Step:
        opened = state.opened + (previous == END)
        hidden = self.embed(previous, state.filled.sum(1), opened - 1)
        filled = nn.functional.pad(state.filled, (0, 1), value=True)
        layers: Any = self.decoder
        caches = []
        for layer, regions, cache in zip(layers, memory.regions, state.caches, strict=True):
            hidden, cache, attention = layer.step(hidden, regions, memory.mask, cache, filled)
            caches.append(cache)
        hidden = self.decoder_norm(hidden)
        return Step(
            self.word_head(hidden),
            self.stop_head(hidden)[:, 0],
            State(tuple(caches), filled, opened),
            attention,
        )

    def forward(self, regions: Regions, paragraphs: Paragraphs) -> Scores:
        memory, mask = self.encode(regions), paragraphs.mask
        place = torch.arange(mask.shape[1], device=mask.device).expand_as(mask)
        hidden = self.embed(paragraphs.previous[mask], place[mask], paragraphs.sentence_index[mask])
        for layer, keys_values in zip(self.decoder, memory.regions, strict=True):
            hidden = layer(hidden, mask, keys_values, memory.mask)
        hidden = self.decoder_norm(hidden)
        return Scores(
            self.word_head(hidden), self.stop_head(hidden[paragraphs.ends[mask]])[:, 0], hidden=hidden
        )
