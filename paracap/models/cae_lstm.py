"""CAE-LSTM (Wang, Pan, Yao, Tang and Mei, 2019, "Convolutional Auto-encoding of Sentence Topics")."""

from typing import Annotated, Any, Literal, NamedTuple

import torch
from torch import Tensor, nn

from paracap import limits
from paracap.bounds import Count, Limit, Weight
from paracap.data.batch import Paragraphs, Regions
from paracap.data.spec import DataSpec
from paracap.decoding import Step
from paracap.models.base.architecture import Scores
from paracap.models.base.model import ParagraphModel
from paracap.models.kernels.fused_lstms import fused_cae_lstm
from paracap.models.kernels.switch import tuned_as
from paracap.models.layers import (
    AdditiveAttention,
    Attendable,
    Linear,
    LstmState,
    by_paragraph,
    masked_mean,
    unroll,
    zipf_head,
)
from paracap.models.layers.ordered_regions import OrderedRegions, RegionOrder
from paracap.models.layers.topics import ConvolutionalTopics, Reconstruction, RecurrentTopics, topic_size
from paracap.text.vocabulary import END


class Scene(NamedTuple):
    regions: Attendable  # in the model's order
    mean_gates: Tensor  # [B, 4H] v̄'s part of the paragraph LSTM's gates


class Memory(NamedTuple):
    scene: Scene
    embedded: Tensor  # [B, at most M, D₁] before dropout: the reconstruction's target
    topics: Tensor  # [B, K, D₂]
    topic_gates: Tensor  # [B, K, 4H] each topic's part of the sentence LSTM's gates
    places: Tensor  # [B, R] where each given region stands in the model's order


class Levels(NamedTuple):
    paragraph: LstmState
    sentence: LstmState
    attention: Tensor  # [B, at most M]


class State(NamedTuple):
    levels: Levels
    opened: Tensor  # [B] sentences begun


class CaeLstm(ParagraphModel):
    """A convolution distils the regions into topics, and a two-level LSTM writes a sentence on each.

    There are as many topics, K, as the data's sentence cap.

    Args:
        hidden_size: H, the width of both LSTMs.
        embedding_size: The width of a word's embedding.
        region_size: D₁, the width of an embedded region. The attention's, D₃, is half of it.
        dropout: The rate on the embeddings and before the output.
        topics: "convolution" is the paper's encoder, and "lstm" its baseline LSTM-ATT.
        reconstruction: The distance in Eq. 3; "none" leaves the deconvolutional decoder out.
        reconstruction_weight: The weight of Eq. 3, a mean, beside the word loss, a sum over the paragraph.
        region_count: M. An image's regions are cut to it.
        region_order: By the detector's "score" where there is one, as "given", or in a fixed "random" order.
        kernel: C₁, the filters' width.
        stride: C₂, the filters' stride.
    """

    def __init__(
        self,
        spec: DataSpec,
        hidden_size: int = 1000,
        embedding_size: int = 512,
        region_size: int = 1024,
        dropout: float = 0.5,
        topics: Literal["convolution", "lstm"] = "convolution",
        reconstruction: Literal["l1", "l2", "none"] = "l1",
        reconstruction_weight: Weight = 10.0,
        region_count: Annotated[Count, Limit(limits.REGIONS)] = 50,
        region_order: RegionOrder = "score",
        kernel: Count = 26,
        stride: Count = 2,
        **training: Any,
    ) -> None:
        super().__init__(spec, **training)
        self.loss_weights["reconstruction"] = reconstruction_weight
        size = self.hidden_size = hidden_size
        count = self.sentence_limit = spec.caps.sentences
        width = topic_size(region_size, kernel, stride)

        # Topic modelling, section 3.2
        self.embed_regions = OrderedRegions(spec.feature_dim, region_size, region_count, region_order)
        self.encode_topics = (
            ConvolutionalTopics(region_count, count, kernel, stride)
            if topics == "convolution"
            else RecurrentTopics(region_size, count, width)
        )
        self.reconstruct = (
            None
            if reconstruction == "none"
            else Reconstruction(region_count, count, region_size, kernel, stride, reconstruction)
        )
        self.stop_head = nn.Linear(width, 1)

        # The paragraph generator, section 3.3
        self.embed_words = nn.Sequential(
            nn.Embedding(len(spec.vocabulary), embedding_size), nn.Dropout(dropout)
        )
        self.word_gates = Linear(embedding_size, 4 * size, bias=False)
        self.mean_gates = nn.Linear(region_size, 4 * size)
        self.paragraph_gates = Linear(2 * size, 4 * size, bias=False)
        self.attend = AdditiveAttention(region_size, size + width, region_size // 2)
        self.topic_gates = nn.Linear(width, 4 * size)
        self.sentence_gates = Linear(region_size + 2 * size, 4 * size, bias=False)
        self.dropout = nn.Dropout(dropout)
        self.word_head = zipf_head(size, len(spec.vocabulary))

    def start(self, regions: Regions) -> tuple[Memory, State]:
        embedded, mask, places = self.embed_regions(regions)
        topics = self.encode_topics(embedded, mask)  # Eq. 1
        dropped = self.dropout(embedded)
        scene = Scene(self.attend.prepare(dropped, mask), self.mean_gates(masked_mean(dropped, mask)))
        zeros = LstmState.zeros(regions.features, self.hidden_size)
        state = State(
            Levels(zeros, zeros, regions.features.new_zeros(mask.shape)), places.new_zeros(len(mask))
        )
        return Memory(scene, embedded, topics, self.topic_gates(topics), places), state

    def advance(
        self,
        scene: Scene,
        levels: Levels,
        word_gates: Tensor,
        topic: Tensor,
        topic_gates: Tensor,
        goes_on: Tensor,
    ) -> tuple[Tensor, Levels]:
        """One word. `goes_on` [B, 1] is False where a sentence opens, which zeroes the sentence LSTM."""
        sentence = LstmState(levels.sentence.hidden * goes_on, levels.sentence.cell * goes_on)
        recurrent = self.paragraph_gates(torch.cat([sentence.hidden, levels.paragraph.hidden], 1))
        paragraph = levels.paragraph.advanced(recurrent + scene.mean_gates + word_gates)  # Eq. 4
        # Eq. 5, with the topic inside the tanh: outside, as printed, it would cancel in the softmax.
        attended, attention = self.attend(scene.regions, torch.cat([paragraph.hidden, topic], 1))
        inputs = torch.cat([attended, paragraph.hidden, sentence.hidden], 1)
        sentence = sentence.advanced(self.sentence_gates(inputs) + topic_gates)  # Eq. 6
        return sentence.hidden, Levels(paragraph, sentence, attention)

    def step(self, memory: Memory, state: State, previous: Tensor) -> Step:
        opened = state.opened + (previous == END)
        # Rows that have finished still take steps, and may count past the last topic.
        own = (torch.arange(len(opened), device=opened.device), opened.clamp(max=self.sentence_limit) - 1)
        topic, word_gates = memory.topics[own], self.word_gates(self.embed_words(previous))
        hidden, levels = self.advance(
            memory.scene, state.levels, word_gates, topic, memory.topic_gates[own], (previous != END)[:, None]
        )
        attention = self.embed_regions.in_given_order(levels.attention, memory.places)
        logits = self.word_head(self.dropout(hidden))
        return Step(logits, self.stop_head(topic)[:, 0], State(levels, opened), attention, topic=topic)

    @tuned_as(fused_cae_lstm)
    def read(self, memory: Memory, levels: Levels, paragraphs: Paragraphs, word_gates: Tensor) -> Tensor:
        """[N, H] the outputs of `advance` along given paragraphs."""
        topics, topic_gates = paragraphs.at_tokens(memory.topics), paragraphs.at_tokens(memory.topic_gates)
        goes_on = (paragraphs.previous != END)[paragraphs.mask][:, None]
        inputs = (word_gates, topics, topic_gates, goes_on)
        return unroll(self.advance, memory.scene, levels, by_paragraph(paragraphs), *inputs)

    def forward(self, regions: Regions, paragraphs: Paragraphs) -> Scores:
        memory, state = self.start(regions)
        word_gates = self.word_gates(self.embed_words(paragraphs.previous[paragraphs.mask]))
        hidden = self.dropout(self.read(memory, state.levels, paragraphs, word_gates))
        exists, losses = paragraphs.sentence_mask, {}
        if self.reconstruct is not None:
            losses["reconstruction"] = self.reconstruct(
                memory.topics, memory.embedded, memory.scene.regions.mask
            )
        stop_logits = self.stop_head(memory.topics[:, : exists.shape[1]][exists])[:, 0]
        return Scores(self.word_head(hidden), stop_logits, losses, hidden)
