"""RTT-GAN's training: two critics read sampled text, and roll-outs carry their scores back to its words."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from paracap.data.batch import Batch, Paragraphs, Regions
from paracap.decoding import Decoding
from paracap.decoding.constraints import Constraints
from paracap.decoding.hypotheses import Hypotheses
from paracap.decoding.policy import start_rows
from paracap.decoding.states import slice_rows, take_rows
from paracap.decoding.stepwise import Decoder, Sampler, decode, replay
from paracap.models.base.architecture import Architecture
from paracap.models.base.dropout import without_dropout
from paracap.models.base.objective import CrossEntropy, LoggedValues
from paracap.models.kernels.packing import Packing
from paracap.models.layers import by_length, by_sentence, in_token_order, run_means
from paracap.models.layers.lstm import LSTM
from paracap.models.objectives.wasserstein import clip_weights, critic_group

CRITIC_RATE = 1e-4
SAMPLED_IMAGES = 4  # of a batch, since sampling costs many times what cross-entropy does. The paper has 1


class TextCritics(nn.Module):
    """One LSTM scores a sentence by its words, and one the paragraph so far by its sentences."""

    def __init__(self, embedding_size: int, size: int) -> None:
        super().__init__()
        self.words, self.sentences = LSTM(embedding_size, size), LSTM(embedding_size, size)
        # A bias would cancel between real and generated.
        self.sentence_score, self.paragraph_score = (nn.Linear(size, 1, bias=False) for _ in range(2))

    def forward(self, embeddings: Tensor, paragraphs: Paragraphs) -> Tensor:
        """[B] both scores, summed, as the mean over a paragraph's sentences. `embeddings` is [V, E]."""
        words, counts = embeddings[paragraphs.words[paragraphs.mask]], paragraphs.ends.sum(1)
        sentences, whole = by_sentence(paragraphs), by_length(counts)
        each = sentences.final(_read(self.words, words, sentences))
        so_far = _read(self.sentences, run_means(words, paragraphs.sentence_lengths), whole)
        scores = self.sentence_score(each) + self.paragraph_score(in_token_order([so_far], [whole]))
        return run_means(scores.float(), counts)[:, 0]


class Adversarial(CrossEntropy):
    """Cross-entropy, and the critics' scores by policy gradient.

    Args:
        critics: They learn at every step.
        weight: Of their scores in the generator's loss.
        rollouts: Ways to finish a sample after each of its sentences, whose mean score is its value there.
        critic_steps: The generator learns from the critics once in this many updates.
    """

    def __init__(self, critics: TextCritics, weight: float, rollouts: int, critic_steps: int) -> None:
        super().__init__()
        self.critics = critics
        self.weight = weight
        self.rollouts = rollouts
        self.critic_steps = critic_steps

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [critic_group(self.critics, CRITIC_RATE)]

    def loss(self, model: Architecture, batch: Batch) -> tuple[Tensor, LoggedValues]:
        total, logged_values = super().loss(model, batch)
        regions, paragraphs = slice_rows((batch.regions, batch.paragraphs), 0, SAMPLED_IMAGES)
        scale = len(batch.image_ids) / len(regions.mask)
        clip_weights(self.critics)
        with without_dropout(model):
            sampled = self.sample(model, regions)
            real, fake = (self.judge(model, one) for one in (paragraphs, sampled.paragraphs()))
            if model.global_step % self.critic_steps == 0:
                total = total + scale * self.weight * self.policy_loss(model, regions, sampled, fake.detach())
        distance = (real - fake).sum()  # only the critics have a gradient in it
        return total + scale * distance, logged_values | {"loss_critic": distance.detach() / len(real)}

    def judge(self, model: Architecture, paragraphs: Paragraphs) -> Tensor:
        """[B]. The critics read words by the model's embeddings, which they do not train."""
        return self.critics(next(model.get_submodule("embed_words").parameters()).detach(), paragraphs)

    @torch.no_grad()
    def sample(self, model: Architecture, regions: Regions) -> Hypotheses:
        with model.generator.context():
            return decode(model, *start_rows(model, regions), _sampling(model, len(regions.mask), regions))

    def policy_loss(
        self, model: Architecture, regions: Regions, sampled: Hypotheses, scores: Tensor
    ) -> Tensor:
        """A sentence's choices are weighed by the paragraph's value after it, less its value before."""
        paragraphs = sampled.paragraphs()
        before, is_last = self.values(model, regions, sampled), paragraphs.last[paragraphs.ends]
        advantages = before.roll(-1).masked_scatter(is_last, scores) - before

        torch.clear_autocast_cache()  # it holds the weights as cast without a graph
        own, caps, lengths = model.score(regions, paragraphs), model.spec.caps, paragraphs.sentence_lengths
        # Where a cap ended the sentence or the paragraph, the model chose nothing.
        is_chosen = torch.ones_like(own.logits[:, 0], dtype=torch.bool)
        is_chosen[lengths.cumsum(0) - 1] = lengths <= caps.words
        may_go_on = paragraphs.sentence_index[paragraphs.ends] + 1 < caps.sentences
        words = advantages.repeat_interleave(lengths) * is_chosen * own.word_losses(paragraphs)
        return words.sum() + (advantages * may_go_on * own.stop_losses(paragraphs)).sum()

    @torch.no_grad()
    def values(self, model: Architecture, regions: Regions, sampled: Hypotheses) -> Tensor:
        """[M] the mean score of the roll-outs that part from the sample where each sentence opens."""
        images = torch.arange(len(regions.mask), device=regions.mask.device).repeat(self.rollouts)
        trunks, most = take_rows(sampled, images), model.spec.caps.sentences
        again = Decoder(len(images), _unconstrained(model, regions), replay(trunks))
        branches = _sampling(model, len(images) * (1 + most), regions)._replace(rows=len(images) * most)
        with model.generator.context():
            written = decode(model, *start_rows(model, regions, images), again, branches=branches)
        exists = torch.arange(most, device=images.device) < trunks.sentences[:, None]
        rollouts = take_rows(written, len(images) + exists.flatten().nonzero()[:, 0])
        return self.judge(model, rollouts.paragraphs()).view(self.rollouts, -1).mean(0)


def _unconstrained(model: Architecture, regions: Regions) -> Constraints:
    """The model's own distribution, held only by the caps of training."""
    return replace(model.generator.constraints(Decoding(), regions.mask.device), prose=False)


def _sampling(model: Architecture, rows: int, regions: Regions) -> Decoder:
    free = _unconstrained(model, regions)
    noise = torch.rand(rows, free.max_steps, 2).to(free.device)  # the same on any device
    return Decoder(rows, free, Sampler(free.settings, noise))


def _read(lstm: LSTM, inputs: Tensor, runs: Packing) -> Tensor:
    return lstm(PackedSequence(runs.take(inputs), runs.batch_sizes))[0].data
