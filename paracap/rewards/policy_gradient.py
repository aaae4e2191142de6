"""The policy-gradient step that all rewards share."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from paracap.data.batch import Batch, Paragraphs
from paracap.data.frequencies import Sentences
from paracap.data.store import Store
from paracap.decoding.states import repeat_rows
from paracap.errors import ParacapError
from paracap.metrics.repetition import has_bad_ending
from paracap.models.base.architecture import Architecture, Scores
from paracap.models.base.dropout import without_dropout
from paracap.models.base.objective import LoggedValues, Objective, weighted_sum
from paracap.rewards.rollout import GreedyText, Rollout, SampledImage, images_of
from paracap.rewards.self_critical import SelfCritical


class Credit(NamedTuple):
    """[M] for each sampled sentence, in order. Its tokens are weighed by the difference."""

    reward: np.ndarray
    baseline: np.ndarray


class RewardLike(Protocol):
    """What the step needs of a `Reward`."""

    weight: float
    expects: GreedyText | None
    needs_centring: bool

    def credit(self, rollout: Rollout) -> Credit: ...

    def stop_advantages(self, rollout: Rollout) -> np.ndarray | None: ...

    def paragraph_total(self, by_sentence: np.ndarray) -> float: ...

    def paragraph_values(
        self, paragraphs: list[Sentences], images: list[SampledImage]
    ) -> np.ndarray | None: ...


class PolicyGradient(Objective):
    phase = SelfCritical.phase

    def __init__(self, settings: SelfCritical, rewards: Sequence[RewardLike], store: Store) -> None:
        super().__init__()
        self.settings = settings
        self.rewards = rewards
        self.store = store

    def initial_rate(self, model: Architecture) -> float:
        return self.settings.learning_rate

    def loss(self, model: Architecture, batch: Batch) -> tuple[Tensor, LoggedValues]:
        samples, share = self.settings.samples, self.settings.cross_entropy_share
        temperature, limits = self.settings.temperature, self.settings.length_limits
        if model.decoding.method == "consensus":  # Cooler samples would leave its own untrained.
            temperature = max(temperature, model.decoding.temperature)
        expected = sorted({reward.expects for reward in self.rewards if reward.expects})
        with without_dropout(model):
            rollout = Rollout(model, batch, self.store, samples, expected, temperature, limits)
            torch.clear_autocast_cache()  # it holds the weights as cast without a graph
            scores = model.score(repeat_rows(batch.regions, samples), rollout.paragraphs, rollout.noise)
        if temperature != 1:
            scores = scores._replace(logits=scores.logits.float() / temperature)
        loss, logged_values = self.policy_loss(scores, rollout)
        for name, kept in model.lasting_losses(batch.regions, batch.paragraphs).items():
            loss = loss + model.loss_weights.get(name, 1.0) * kept
            logged_values[f"loss_{name}"] = kept.detach() / len(batch.image_ids)

        if share or self.settings.stop == "cross_entropy":
            supervised = model.score(batch.regions, batch.paragraphs)
            losses = supervised.summed_losses(batch.paragraphs, model.hparams["label_smoothing"])
            # In units of the word loss, so that a share means the same for every architecture.
            unit = model.loss_weights["words"] or 1.0
            loss = (1 - share) * loss + share * weighted_sum(losses, model.loss_weights) / unit
            if self.settings.stop == "cross_entropy":
                loss = loss + (1 - share) * model.loss_weights["stop"] / unit * losses["stop"]
        return loss, logged_values

    def validation_sums(self, model: Architecture, batch: Batch, written: Paragraphs) -> dict[str, float]:
        """Each reward's own value of the written paragraphs, and their weighted sum."""
        paragraphs, images = (
            list(map(model.tokenizer.words, written.sentences())),
            images_of(batch, self.store),
        )
        sums: dict[str, float] = {}
        for name, reward in zip(_names(self.rewards), self.rewards, strict=True):
            if (values := reward.paragraph_values(paragraphs, images)) is not None:
                sums[f"reward_{name}"] = total = float(np.sum(_checked(reward, values)))
                sums["reward"] = sums.get("reward", 0) + reward.weight * total
        return sums

    def policy_loss(self, scores: Scores, rollout: Rollout) -> tuple[Tensor, LoggedValues]:
        """Minus each choice's log-probability times its advantage (Bypass, Eq. 15), summed over images."""
        sentences = [sentence for sample in rollout.samples for sentence in sample]
        counts = [len(sample) for sample in rollout.samples]
        credits = [(one, _checked(one, np.array(one.credit(rollout)))) for one in self.rewards]
        positions = np.concatenate(list(map(np.arange, counts)))
        advantages = np.zeros(len(positions))
        for one, (reward, baseline) in credits:
            own = reward - baseline
            advantages += one.weight * (centred(own, positions) if one.needs_centring else own)

        # A sentence's END is credited like its words, unless a cap left no choice.
        tokens, words = rollout.paragraphs.sentence_lengths.cpu().numpy(), np.array(list(map(len, sentences)))
        capped = (tokens > rollout.constraints.max_tokens) | (words >= rollout.constraints.max_words)
        weights = np.repeat(advantages, tokens)
        weights[tokens.cumsum()[capped] - 1] = 0
        word_losses = scores.word_losses(rollout.paragraphs)
        loss = (word_losses.new_tensor(weights) * word_losses).sum()
        if self.settings.stop == "action":
            gains = [one.weight * _stop_advantages(one, rollout, credit[0]) for one, credit in credits]
            chosen = loss.new_tensor(np.sum(gains, 0)) * ~rollout.forced_stops
            loss = loss + (chosen * scores.stop_losses(rollout.paragraphs)).sum()

        logged_values: LoggedValues = {
            "reward": sum(one.weight * _mean_total(one, credit[0], counts) for one, credit in credits),
            "baseline": sum(one.weight * _mean_total(one, credit[1], counts) for one, credit in credits),
            "entropy": word_losses.detach().mean(),  # per token, estimated from the samples
            "words": words.sum() / len(counts),
            "sentences": len(sentences) / len(counts),
            "bad_endings": 100 * float(np.mean(list(map(has_bad_ending, sentences)))),
        }
        for position in np.unique(positions):
            logged_values[f"advantage_size_{position + 1}"] = np.abs(advantages[positions == position]).mean()
        return loss / self.settings.samples, logged_values


def centred(advantages: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """[M] less the mean of the other sentences at the same position. Leaving its own out adds no bias."""
    others = np.bincount(positions)[positions] - 1
    return advantages - (np.bincount(positions, advantages)[positions] - advantages) / others.clip(min=1)


def _mean_total(reward: RewardLike, by_sentence: np.ndarray, counts: list[int]) -> float:
    return float(np.mean(list(map(reward.paragraph_total, np.split(by_sentence, np.cumsum(counts)[:-1])))))


def _names(rewards: Sequence[RewardLike]) -> Iterator[str]:
    """`IncrementalReward` is "incremental", and a second one "incremental_2"."""
    seen: Counter[str] = Counter()
    for reward in rewards:
        name = re.sub(r"\B(?=[A-Z][a-z])", "_", type(reward).__name__).lower().removesuffix("_reward")
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}_{seen[name]}"


def _stop_advantages(reward: RewardLike, rollout: Rollout, earned: np.ndarray) -> np.ndarray:
    """[M] the reward's own, or else what the later sentences of the paragraph earned."""
    if (own := reward.stop_advantages(rollout)) is not None:
        return _checked(reward, own)
    by_sample = np.split(earned, np.cumsum([len(sample) for sample in rollout.samples])[:-1])
    return np.concatenate([one.sum() - one.cumsum() for one in by_sample])


def _checked(reward: RewardLike, values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values).all():
        raise ParacapError(f"{type(reward).__name__} gave a value that is not finite. Check its `score`.")
    return values
