"""The least that uses each opening of the contract: sub-words, a cache, a base, noise and an objective."""

import re

import torch
from torch import nn

from paracap.decoding import Step
from paracap.models import BaseWeights, CrossEntropy, ParagraphModel, Scores, SubwordTokenizer
from paracap.models.layers import masked_mean
from paracap.text.sentences import split_sentences
from paracap.text.vocabulary import END, UNKNOWN

SIZE = 12


class Letters(SubwordTokenizer):
    """A piece is a letter, with or without the space before it."""

    tokens_per_word = 4

    def __init__(self, alphabet="abcdefghijklmnopqrstuvwxyzAT."):
        self.pieces = ["", "", *alphabet, *(f" {letter}" for letter in alphabet)]
        self.ids = {piece: token for token, piece in enumerate(self.pieces)}

    def split(self, text):
        sentences = (re.findall(r" ?\S", f" {sentence}") for sentence in split_sentences(text))
        return [[self.ids.get(piece, UNKNOWN) for piece in pieces] for pieces in sentences]


class Cache:
    """It grows in place, as transformers' caches do."""

    def __init__(self, values):
        self.values = values  # [B, tokens, H]

    def add(self, value):
        self.values = torch.cat([self.values, value[:, None]], 1)

    def select_rows(self, rows):
        return Cache(self.values[rows])


class Spelling(ParagraphModel):
    """It spells from the sum of all that it has written. Its embeddings are a frozen base."""

    def __init__(self, spec, alphabet: str | None = None, base_seed: int = 0, **training):
        super().__init__(spec, **training)
        self.tokenizer = Letters(alphabet) if alphabet else Letters()
        self.base = BaseWeights("letters", None, f"seed {base_seed}")
        table = torch.randn(len(self.tokenizer), SIZE, generator=torch.Generator().manual_seed(base_seed))
        self.embed = nn.Embedding.from_pretrained(table)
        self.see = nn.Linear(spec.feature_dim, SIZE)
        self.head = nn.Linear(SIZE, len(self.tokenizer) + 1)

    def start(self, regions):
        image = self.see(masked_mean(regions.features, regions.mask))
        return {"image": image}, [Cache(image[:, None][:, :0])]

    def step(self, memory, state, previous):
        state[0].add(self.embed(previous))
        outputs = self.head((state[0].values.sum(1) + memory["image"]).sin())
        return Step(outputs[:, 1:], outputs[:, 0], state)

    def forward(self, regions, paragraphs):
        hidden = (self.embed(paragraphs.previous).cumsum(1) + self.start(regions)[0]["image"][:, None]).sin()
        outputs = self.head(hidden)
        return Scores(outputs[paragraphs.mask][:, 1:], outputs[paragraphs.ends][:, 0])


class Probed(CrossEntropy):
    """It also trains a layer of its own, at its own rate, to tell a sentence's end from the hidden states."""

    def __init__(self):
        super().__init__()
        self.probe = nn.Linear(SIZE, 1)

    def parameter_groups(self):
        return [{"params": list(self.probe.parameters()), "lr": 0.05}]

    def loss(self, model, batch):
        loss, logged = super().loss(model, batch)
        hidden, paragraphs = model.score(batch.regions, batch.paragraphs).hidden, batch.paragraphs
        ends = (paragraphs.words == END)[paragraphs.mask].float()
        error = (self.probe(hidden)[:, 0] - ends).square().sum()
        return loss + error, logged | {"probe": error.detach()}


class Latent(ParagraphModel):
    """A GRU that starts from its image plus noise, and brings the objective above."""

    noise_size = SIZE

    def __init__(self, spec, **training):
        super().__init__(spec, **training)
        self.see = nn.Linear(spec.feature_dim, SIZE)
        self.embed = nn.Embedding(len(self.tokenizer), SIZE)
        self.gru = nn.GRU(SIZE, SIZE, batch_first=True)
        self.head = nn.Linear(SIZE, len(self.tokenizer) + 1)
        self.objective = Probed()

    def start(self, regions, noise):
        return (), self.see(masked_mean(regions.features, regions.mask)) + noise

    def step(self, memory, state, previous):
        state = self.gru(self.embed(previous)[:, None], state[None])[0][:, 0]
        outputs = self.head(state)
        return Step(outputs[:, 1:], outputs[:, 0], state)

    def forward(self, regions, paragraphs, noise=None):
        noise = torch.randn(len(regions.mask), SIZE, device=regions.mask.device) if noise is None else noise
        hidden = self.gru(self.embed(paragraphs.previous), self.start(regions, noise)[1][None])[0]
        outputs, real = self.head(hidden), paragraphs.mask
        return Scores(outputs[real][:, 1:], outputs[paragraphs.ends][:, 0], hidden=hidden[real])
