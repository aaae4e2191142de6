"""Image-Flat (Karpathy and Fei-Fei, 2015, as Krause et al., 2017, use it): one LSTM writes the paragraph."""

from typing import Any

from torch import Tensor, nn

from paracap.data.batch import Paragraphs, Regions
from paracap.data.spec import DataSpec
from paracap.decoding import Step
from paracap.models.base.architecture import Scores
from paracap.models.base.model import ParagraphModel
from paracap.models.layers import Primed, PrimedLSTM, RegionEmbedding, by_paragraph, masked_mean, zipf_head


class ImageFlat(ParagraphModel):
    """The mean region stands for the whole image, and is the LSTM's first input.

    Args:
        hidden_size: The width of the LSTM.
        embedding_size: The width of a word's embedding.
        region_size: The width that region features are projected to.
        dropout: The rate on the embeddings and before the output.
        image_at_every_word: Give the image with every word as well. Off is the paper's form.
    """

    def __init__(
        self,
        spec: DataSpec,
        hidden_size: int = 512,
        embedding_size: int = 512,
        region_size: int = 512,
        dropout: float = 0.5,
        image_at_every_word: bool = True,
        **training: Any,
    ) -> None:
        super().__init__(spec, **training)
        self.embed_regions = RegionEmbedding(spec.feature_dim, region_size, dropout)
        self.embed_image = nn.Linear(region_size, embedding_size)
        self.embed_words = nn.Sequential(
            nn.Embedding(len(spec.vocabulary), embedding_size), nn.Dropout(dropout)
        )
        self.lstm = PrimedLSTM(embedding_size, hidden_size, layers=1, repeat_primer=image_at_every_word)
        self.dropout = nn.Dropout(dropout)
        self.word_head = zipf_head(hidden_size, len(spec.vocabulary))
        self.stop_head = nn.Linear(hidden_size, 1)

    def image(self, regions: Regions) -> Tensor:
        return self.embed_image(masked_mean(self.embed_regions(regions), regions.mask))

    def start(self, regions: Regions) -> tuple[tuple[()], Primed]:
        return (), self.lstm.prime(self.image(regions))

    def step(self, memory: tuple[()], state: Primed, previous: Tensor) -> Step:
        hidden, state = self.lstm.step(self.embed_words(previous), state)
        hidden = self.dropout(hidden)
        return Step(self.word_head(hidden), self.stop_head(hidden)[:, 0], state)

    def forward(self, regions: Regions, paragraphs: Paragraphs) -> Scores:
        words = self.embed_words(paragraphs.previous[paragraphs.mask])
        hidden = self.dropout(self.lstm.read(words, self.image(regions), by_paragraph(paragraphs)))
        stop_logits = self.stop_head(hidden[paragraphs.ends[paragraphs.mask]])[:, 0]
        return Scores(self.word_head(hidden), stop_logits, hidden=hidden)
