"""RTT-GAN, the Recurrent Topic-Transition GAN (Liang, Hu, Zhang, Gan and Xing, 2017)."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from paracap.bounds import Count, Samples, Weight
from paracap.data.batch import Paragraphs, PhrasedRegions, Regions
from paracap.data.spec import DataSpec
from paracap.decoding import Step
from paracap.decoding.states import take_rows, update_rows
from paracap.errors import ParacapError
from paracap.models.base.architecture import Scores
from paracap.models.base.model import ParagraphModel
from paracap.models.layers import (
    AdditiveAttention,
    Attendable,
    Linear,
    LstmState,
    RegionEmbedding,
    by_length,
    by_sentence,
    run_means,
    unroll,
    zipf_head,
)
from paracap.models.objectives.text_critics import Adversarial, TextCritics
from paracap.text.vocabulary import END


class Memory(NamedTuple):
    regions: Attendable
    phrases: Attendable | None  # [B, R × W, E] the words of all regions' phrases


class Levels(NamedTuple):
    paragraph: LstmState
    sentence: LstmState


class Topic(NamedTuple):
    vector: Tensor  # [B, 2H] the sentence LSTM's state
    gates: Tensor  # [B, 4H] its part of the word LSTM's gates, with the attended region's
    attention: Tensor  # [B, R]


class State(NamedTuple):
    levels: Levels
    topic: Topic
    words: LstmState
    embedding_sum: Tensor  # [B, E] the sum of the open sentence's embeddings, its opening END among them
    length: Tensor  # [B, 1]


class RttGan(ParagraphModel):
    """A paragraph LSTM reads the text so far, a sentence LSTM chooses a topic, and a word LSTM writes it.

    Args:
        hidden_size: The width of the paragraph and word LSTMs and the critics; half the sentence LSTM's.
        embedding_size: The width of a word's embedding.
        region_size: The width that region features are projected to.
        dropout: The rate on the embeddings and before the output.
        phrase_attention: Attend to the regions' phrases at each word, if the store has them.
        critic_weight: The weight of the critics' scores. At 0 there are no critics.
        rollouts: Roll-outs after each sampled sentence.
        critic_steps: The critics' updates for each that the generator takes from them.
    """

    def __init__(
        self,
        spec: DataSpec,
        hidden_size: int = 512,
        embedding_size: int = 512,
        region_size: int = 4096,
        dropout: float = 0.0,
        phrase_attention: bool = True,
        critic_weight: Weight = 0.001,
        rollouts: Samples = 5,
        critic_steps: Count = 5,
        **training: Any,
    ) -> None:
        super().__init__(spec, **training)
        size = self.hidden_size = hidden_size
        self.embed_regions = RegionEmbedding(spec.feature_dim, region_size, dropout)
        self.embed_words = nn.Sequential(
            nn.Embedding(len(spec.vocabulary), embedding_size), nn.Dropout(dropout)
        )
        self.paragraph_gates = Linear(embedding_size + size, 4 * size)
        self.attend = AdditiveAttention(region_size, 3 * size, size)
        self.sentence_gates = Linear(region_size + 2 * size, 8 * size)
        self.stop_head = nn.Linear(2 * size, 1)
        self.topic_gates = Linear(2 * size + region_size, 4 * size)
        self.word_gates = Linear(embedding_size, 4 * size, bias=False)
        self.hidden_gates = Linear(size, 4 * size, bias=False)
        self.word_head = nn.Sequential(nn.Dropout(dropout), zipf_head(size, len(spec.vocabulary)))
        self.reads_phrases = phrase_attention and spec.has_phrases
        if self.reads_phrases:
            self.attend_phrases = AdditiveAttention(embedding_size, 3 * size, size)
            self.phrase_gates = Linear(embedding_size, 4 * size, bias=False)
        if critic_weight:
            self.objective = Adversarial(
                TextCritics(embedding_size, size), critic_weight, rollouts, critic_steps
            )

    def start(self, regions: Regions) -> tuple[Memory, State]:
        memory = Memory(
            self.attend.prepare(self.embed_regions(regions), regions.mask), self._phrases(regions)
        )

        def zeros(width: int) -> Tensor:
            return regions.features.new_zeros(len(regions.mask), width)

        size = self.hidden_size
        narrow, wide = (LstmState.zeros(regions.features, width) for width in (size, 2 * size))
        topic = Topic(wide.hidden, zeros(4 * size), zeros(regions.mask.shape[1]))
        return memory, State(
            Levels(narrow, wide), topic, narrow, zeros(self.word_gates.in_features), zeros(1)
        )

    def _phrases(self, regions: Regions | PhrasedRegions) -> Attendable | None:
        if not self.reads_phrases:
            return None
        if not isinstance(regions, PhrasedRegions):
            raise ParacapError(
                "This RttGan attends to a phrase for each region, and these regions have none. Give it a "
                "store from `paracap prepare --phrases`, or train it with --model.phrase_attention false."
            )
        words = regions.phrases.flatten(1)
        return self.attend_phrases.prepare(self.embed_words(words), words != END)

    def next_topic(self, regions: Attendable, levels: Levels, last_sentence: Tensor) -> tuple[Topic, Levels]:
        """`last_sentence` [B, E] is the mean embedding of the sentence before."""
        paragraph = levels.paragraph.advanced(
            self.paragraph_gates(torch.cat([last_sentence, levels.paragraph.hidden], 1))
        )
        context, attention = self.attend(regions, torch.cat([paragraph.hidden, levels.sentence.hidden], 1))
        sentence = levels.sentence.advanced(
            self.sentence_gates(torch.cat([context, levels.sentence.hidden], 1))
        )
        gates = self.topic_gates(torch.cat([sentence.hidden, context], 1))
        return Topic(sentence.hidden, gates, attention), Levels(paragraph, sentence)

    def next_word(
        self, given: tuple[Topic, Attendable | None], words: LstmState, word_gates: Tensor
    ) -> tuple[Tensor, LstmState]:
        topic, phrases = given
        gates = topic.gates + word_gates + self.hidden_gates(words.hidden)
        if phrases is not None:  # a phrase's words count as much as its region does
            prior = topic.attention.repeat_interleave(phrases.mask.shape[1] // topic.attention.shape[1], 1)
            query = torch.cat([topic.vector, words.hidden], 1)
            gates = gates + self.phrase_gates(self.attend_phrases(phrases, query, prior)[0])
        words = words.advanced(gates)
        return words.hidden, words

    def open_sentence(self, regions: Attendable, state: State) -> State:
        topic, levels = self.next_topic(
            regions, state.levels, state.embedding_sum / state.length.clamp(min=1)
        )
        return State(
            levels,
            topic,
            LstmState.zeros(state.embedding_sum, self.hidden_size),
            0 * state.embedding_sum,
            0 * state.length,
        )

    def step(self, memory: Memory, state: State, previous: Tensor) -> Step:
        levels, topic, words, embedding_sum, length = update_rows(
            previous == END, self.open_sentence, memory.regions, state
        )
        embedded = self.embed_words(previous)
        hidden, words = self.next_word((topic, memory.phrases), words, self.word_gates(embedded))
        state, stop_logits = (
            State(levels, topic, words, embedding_sum + embedded, length + 1),
            self.stop_head(topic.vector),
        )
        return Step(self.word_head(hidden), stop_logits[:, 0], state, topic.attention, topic=topic.vector)

    def forward(self, regions: Regions, paragraphs: Paragraphs) -> Scores:
        memory, state = self.start(regions)
        embedded, counts = self.embed_words(paragraphs.previous[paragraphs.mask]), paragraphs.ends.sum(1)
        is_first = paragraphs.sentence_index[paragraphs.ends] == 0
        last_sentence = run_means(embedded, paragraphs.sentence_lengths).roll(1, 0) * ~is_first[:, None]

        def plan(regions: Attendable, levels: Levels, last_sentence: Tensor) -> tuple[Tensor, Levels]:
            topic, levels = self.next_topic(regions, levels, last_sentence)
            return torch.cat(topic, 1), levels

        planned = unroll(plan, memory.regions, state.levels, by_length(counts), last_sentence)
        topics = Topic(*planned.split([part.shape[1] for part in state.topic], 1))

        # Topics read the words' embeddings and not the word LSTM, so all M sentences go side by side.
        phrases, blank = take_rows((memory.phrases, state.words), torch.repeat_interleave(counts))
        hidden = unroll(
            self.next_word, (topics, phrases), blank, by_sentence(paragraphs), self.word_gates(embedded)
        )
        return Scores(self.word_head(hidden), self.stop_head(topics.vector)[:, 0], hidden=hidden)
