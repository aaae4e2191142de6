"""Sentence-Concat (Krause et al., 2017): a captioner of single sentences, run several times."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from paracap.data.batch import Paragraphs, Regions
from paracap.data.spec import DataSpec
from paracap.decoding import Decoding, Generator, Step
from paracap.decoding.states import take_rows, to_device, update_rows
from paracap.models.base.architecture import Scores
from paracap.models.base.model import ParagraphModel
from paracap.models.layers import Primed, PrimedLSTM, RegionEmbedding, by_sentence, masked_mean, zipf_head
from paracap.text.vocabulary import END

GO_ON = -20.0  # the stop logit: only the decoding's limits end a paragraph


class BeamThenSamples(Generator):
    """Where the method is `sample`, the first sentence is that of a beam of two."""

    def generate(self, regions: Regions, decoding: Decoding | None = None) -> Paragraphs:
        settings, sampled = decoding or self.decoding, super().generate(regions, decoding)
        if settings.method != "sample":
            return sampled
        beam = replace(settings, method="beam", beam_size=2, min_sentences=1, max_sentences=1)
        firsts = super().generate(regions, beam).sentences()
        joined = Paragraphs.stack(
            [first + own[1:] for first, own in zip(firsts, sampled.sentences(), strict=True)]
        )
        return to_device(joined, regions.mask.device)


class SentenceConcat(ParagraphModel):
    """A two-layer LSTM writes each sentence from the mean region, and knows nothing of the others.

    Args:
        hidden_size: The width of the LSTM.
        embedding_size: The width of a word's embedding.
        region_size: The width that region features are projected to.
        dropout: The rate on the embeddings and before the output.
    """

    generator_class = BeamThenSamples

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
        self.embed_image = nn.Linear(region_size, embedding_size)
        self.embed_words = nn.Sequential(
            nn.Embedding(len(spec.vocabulary), embedding_size), nn.Dropout(dropout)
        )
        self.lstm = PrimedLSTM(embedding_size, hidden_size, layers=2, repeat_primer=True)
        self.word_head = nn.Sequential(nn.Dropout(dropout), zipf_head(hidden_size, len(spec.vocabulary)))

    def image(self, regions: Regions) -> Tensor:
        return self.embed_image(masked_mean(self.embed_regions(regions), regions.mask))

    def start(self, regions: Regions) -> tuple[Primed, Primed]:
        primed = self.lstm.prime(self.image(regions))
        return primed, primed

    def step(self, memory: Primed, state: Primed, previous: Tensor) -> Step:
        state = update_rows(previous == END, lambda primed, _: primed, memory, state)
        hidden, state = self.lstm.step(self.embed_words(previous), state)
        return Step(self.word_head(hidden), hidden.new_full(previous.shape, GO_ON), state)

    def forward(self, regions: Regions, paragraphs: Paragraphs) -> Scores:
        images = take_rows(self.image(regions), torch.repeat_interleave(paragraphs.ends.sum(1)))
        hidden = self.lstm.read(
            self.embed_words(paragraphs.previous[paragraphs.mask]), images, by_sentence(paragraphs)
        )
        return Scores(self.word_head(hidden), hidden.new_full((len(images),), GO_ON), hidden=hidden)
