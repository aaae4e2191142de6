"""CapG-RevG (Chatterjee and Schwing, 2018): coherence vectors, a global topic, and a latent for diversity."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, pad

from paracap.bounds import Count, Weight, Width
from paracap.data.batch import Batch, Paragraphs, Regions
from paracap.data.spec import DataSpec
from paracap.decoding import Step
from paracap.decoding.states import take_rows, update_rows
from paracap.models.base.architecture import Scores
from paracap.models.base.model import ParagraphModel
from paracap.models.layers import (
    GRUCell,
    GruState,
    Linear,
    RegionEmbedding,
    SentenceGRU,
    at_mask,
    by_position,
    in_token_order,
    run_means,
    zipf_head,
)
from paracap.text.vocabulary import END

TOPIC_SHARE = 0.4  # of the coupling unit's state; the coherence vector has the rest


class Memory(NamedTuple):
    image: Tensor  # [B, region size + latent size]
    global_topic: Tensor | None  # [B, 2H]


class Plan(NamedTuple):
    hidden: Tensor  # [B, 2H] of the sentence GRU
    topic: Tensor  # [B, 2H] after coupling
    is_open: Tensor  # [B, 1] 0 before the first sentence


class State(NamedTuple):
    plan: Plan
    lower: GruState
    upper: GruState


class CapgRevg(ParagraphModel):
    """Each topic is coupled with the whole paragraph's, and with how the sentence before ended.

    Args:
        hidden_size: The width of the word GRU's two layers. The sentence GRU and the topics have twice it.
        embedding_size: The width of a word's embedding.
        region_size: The width that region features are projected to before pooling.
        dropout: The rate on the embeddings and before the output.
        coupling: Off leaves out the coherence vectors, the global topic and the coupling unit.
        variational: Join a Gaussian latent to the image. Each sample then has its own.
        latent_size: The latent's width.
        kl_steps: The KL term's weight rises to 1 over this many updates.
        free_nats: So much of a paragraph's KL costs nothing, which keeps the latent in use.
    """

    def __init__(
        self,
        spec: DataSpec,
        hidden_size: int = 512,
        embedding_size: int = 512,
        region_size: int = 1024,
        dropout: float = 0.5,
        coupling: bool = True,
        variational: bool = True,
        latent_size: Width = 32,
        kl_steps: Count = 1000,
        free_nats: Weight = 4.0,
        **training: Any,
    ) -> None:
        super().__init__(spec, **training)
        self.loss_weights = {"words": 1.0, "stop": 5.0, "kl": 0.0, "kl_above_free": 1.0}
        self.noise_size, self.has_coupling = latent_size * variational, coupling
        image_size, size = region_size + self.noise_size, 2 * hidden_size
        self.embed_regions = RegionEmbedding(spec.feature_dim, region_size, dropout=0)
        self.embed_words = nn.Sequential(
            nn.Embedding(len(spec.vocabulary), embedding_size), nn.Dropout(dropout)
        )
        self.sentence_rnn = GRUCell(image_size, size)
        self.stop_head = nn.Linear(size, 1)
        self.topic_net = _selu_layers(size, size)
        if coupling:
            self.coherence_net = _selu_layers(hidden_size, size)
            self.coupling_unit = GRUCell(size, size)
        self.lower = SentenceGRU(embedding_size, hidden_size, context_size=size + image_size)
        self.upper = SentenceGRU(hidden_size, hidden_size)
        self.word_head = nn.Sequential(nn.Dropout(dropout), zipf_head(hidden_size, len(spec.vocabulary)))
        if variational:
            self.posterior = nn.Sequential(
                nn.Linear(region_size + embedding_size, size), nn.SELU(), nn.Linear(size, 2 * latent_size)
            )

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        super().on_train_batch_start(batch, batch_idx)
        self.loss_weights["kl_above_free"] = min((self.global_step + 1) / self.hparams["kl_steps"], 1)

    def pool(self, regions: Regions) -> Tensor:
        return self.embed_regions(regions).amax(1)  # never negative, so the padding cannot win

    def start(self, regions: Regions, noise: Tensor | None = None) -> tuple[Memory, State]:
        return self.begin(self.pool(regions), noise)

    def begin(self, pooled: Tensor, latent: Tensor | None) -> tuple[Memory, State]:
        """No `latent` stands for the prior's mean."""
        image = pad(pooled, (0, self.noise_size)) if latent is None else torch.cat([pooled, latent], 1)
        zeros = self.stop_head.weight.new_zeros(len(image), self.sentence_rnn.hidden_size)
        lower = self.lower.blank(zeros)
        state = State(Plan(zeros, zeros, zeros[:, :1]), lower, GruState(lower.hidden))
        return Memory(image, self.global_topic(image) if self.has_coupling else None), state

    def sentence_states(self, image: Tensor, count: int) -> Tensor:
        """[B, count, 2H] the sentence GRU's states, which depend on no word."""
        hidden = self.stop_head.weight.new_zeros(len(image), self.sentence_rnn.hidden_size)
        return torch.stack([hidden := self.sentence_rnn(image, hidden) for _ in range(count)], 1)

    def global_topic(self, image: Tensor) -> Tensor:
        """The topics' mean, weighted by their norms and by the chance that the paragraph gets so far."""
        states = self.sentence_states(image, self.spec.caps.sentences)
        topics, goes_on = self.topic_net(states), logsigmoid(-self.stop_head(states).detach().float())
        weights = topics.norm(dim=2, keepdim=True) * (goes_on.cumsum(1) - goes_on).exp()
        return (weights * topics).sum(1) / weights.sum(1)

    def next_plan(self, memory: Memory, before: Plan, last_word: Tensor) -> Plan:
        """`last_word` [B, H] is the word GRU's state at the end of the sentence before."""
        hidden = self.sentence_rnn(memory.image, before.hidden)
        topic = self.topic_net(hidden)
        if memory.global_topic is not None:
            coherence = self.coherence_net(last_word) * before.is_open
            topic = self.coupling_unit(
                memory.global_topic, TOPIC_SHARE * topic + (1 - TOPIC_SHARE) * coherence
            )
        return Plan(hidden, topic, torch.ones_like(before.is_open))

    def open_sentence(self, memory: Memory, state: State) -> State:
        plan = self.next_plan(memory, state.plan, state.upper.hidden)
        lower = self.lower.open(torch.cat([plan.topic, memory.image], 1))
        return State(plan, lower, GruState(lower.hidden))

    def step(self, memory: Memory, state: State, previous: Tensor) -> Step:
        plan, lower, upper = update_rows(previous == END, self.open_sentence, memory, state)
        lower = self.lower.step(self.embed_words(previous), lower)
        upper = self.upper.step(lower.hidden, upper)
        logits, stop_logits = self.word_head(upper.hidden), self.stop_head(plan.hidden)[:, 0]
        return Step(logits, stop_logits, State(plan, lower, upper), topic=plan.topic)

    def infer(self, pooled: Tensor, words: Tensor, lengths: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """A latent from the posterior of the image and the paragraph's mean word, and its KL to the prior."""
        text = run_means(words, lengths) * lengths[:, None] ** 0.5  # of about unit variance
        mean, log_variance = self.posterior(torch.cat([pooled, text], 1)).float().chunk(2, 1)
        kl = (mean.square() + log_variance.exp() - 1 - log_variance).sum(1) / 2
        latent = mean + (log_variance / 2).exp() * torch.randn(mean.shape).to(mean)  # the same on any device
        return latent, {"kl": kl.sum(), "kl_above_free": (kl - self.hparams["free_nats"]).relu().sum()}

    def forward(self, regions: Regions, paragraphs: Paragraphs, noise: Tensor | None = None) -> Scores:
        """Only training infers the latent. Validation's loss is that of decoding, which sees no paragraph."""
        pooled, words = self.pool(regions), self.embed_words(paragraphs.previous[paragraphs.mask])
        losses: dict[str, Tensor] = {}
        if noise is None and self.noise_size and self.training:
            noise, losses = self.infer(pooled, words, paragraphs.lengths)
        memory, state = self.begin(pooled, noise)

        # A coherence vector needs the states of the sentence before, so the sentences go one by one.
        positions, exists, outputs, stop_logits = by_position(paragraphs), paragraphs.sentence_mask, [], []
        rows = torch.arange(len(exists), device=exists.device)
        for j, sentences in enumerate(positions):
            rows, memory, state = take_rows((rows, memory, state), exists[rows, j].nonzero()[:, 0])
            state = self.open_sentence(memory, state)
            stop_logits.append(at_mask(self.stop_head(state.plan.hidden)[:, 0], exists[:, j]))
            sentences = sentences._replace(rows=sentences.runs)  # the state has only the rows that go on
            outputs.append(
                self.upper.read(self.lower.read(sentences.take(words), sentences, state.lower), sentences)
            )
            state = state._replace(upper=GruState(sentences.final(outputs[-1])))
        hidden = in_token_order(outputs, positions)
        stops = torch.stack(stop_logits, 1)
        if losses:
            # An inferred latent would give the length away, so the stop head learns from a draw of the prior.
            drawn = torch.cat([pooled, torch.randn(len(pooled), self.noise_size).to(pooled)], 1)
            stops = self.stop_head(self.sentence_states(drawn, len(positions)))[..., 0]
        return Scores(self.word_head(hidden), stops[exists], losses, hidden)


def _selu_layers(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(Linear(inputs, outputs), nn.SELU(), Linear(outputs, outputs), nn.SELU())
