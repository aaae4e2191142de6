"""ParaCNN's training: a twin reads each paragraph backwards, and the model learns to share its features."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from paracap.data.batch import Batch, Paragraphs
from paracap.models.base.architecture import Architecture
from paracap.models.base.objective import CrossEntropy, LoggedValues, weighted_sum
from paracap.models.kernels.switch import tuned
from paracap.models.layers import SentenceGRU, by_length
from paracap.models.objectives.wasserstein import clip_weights, critic_group

CRITIC_RATE = 1.5e-4


class FeatureCritic(nn.Module):
    """A bidirectional GRU over a paragraph's hidden features, and an MLP on its two final states."""

    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.directions: Any = nn.ModuleList(SentenceGRU(size, size) for _ in range(2))
        self.score = nn.Sequential(
            *(nn.Linear(2 * size, size), nn.LeakyReLU(), nn.Dropout(dropout)),
            *(nn.Linear(size, half := max(size // 2, 1)), nn.LeakyReLU(), nn.Dropout(dropout)),
            nn.Linear(half, 1, bias=False),  # a bias would cancel between real and generated
        )

    def forward(self, features: Tensor, lengths: Tensor) -> Tensor:
        """[B] from `features` [N, H]."""
        runs, finals = by_length(lengths), []
        for gru, inputs in zip(self.directions, (features, features[_reversal(lengths)]), strict=True):
            finals.append(runs.final(gru.read(runs.take(inputs), runs)))
        return self.score(torch.cat(finals, 1))[:, 0].float()


class BackwardTwin(CrossEntropy):
    """Cross-entropy both ways, the squared distance of paired features, and a critic of those features.

    Args:
        model: Any architecture that gives `Scores.hidden`. The twin starts as its copy.
        size: The width of those features.
        twin_weight: Of the squared distance.
        critic_weight: Of the Wasserstein distance. At 0 there is no critic.
    """

    def __init__(self, model: Architecture, size: int, twin_weight: float, critic_weight: float) -> None:
        super().__init__()
        self.twin = copy.deepcopy(model)
        self.critic = FeatureCritic(size, 2 * min(model.hparams["dropout"], 0.25)) if critic_weight else None
        self.weights = {"twin": twin_weight, "critic": critic_weight}

    def parameter_groups(self) -> list[dict[str, Any]]:
        critics = [critic_group(self.critic, CRITIC_RATE)] if self.critic else []
        return [{"params": list(self.twin.parameters())}, *critics]

    def loss(self, model: Architecture, batch: Batch) -> tuple[Tensor, LoggedValues]:
        paragraphs, count = batch.paragraphs, len(batch.image_ids)
        backwards, mirror = reversed_paragraphs(paragraphs)
        self.twin.use_tuned_paths = model.use_tuned_paths
        own, backward = model.score(batch.regions, paragraphs), self.twin.score(batch.regions, backwards)
        assert own.hidden is not None
        assert backward.hidden is not None
        total, logged_values = self.of_scores(model, own, paragraphs)

        paired = backward.hidden.detach()[mirror]  # those that predict the same token
        losses = {
            "backward": weighted_sum(backward.summed_losses(backwards), model.loss_weights),
            "twin": (own.hidden.float() - paired).square().mean(1).sum(),
        }
        if self.critic:
            clip_weights(self.critic)
            with tuned(model.use_tuned_paths):
                real, fake = self.critic(torch.cat([paired, own.hidden]), paragraphs.lengths.repeat(2)).chunk(
                    2
                )
            # The paper weighs it against a mean over the words, and ours is a sum.
            losses["critic"] = ((real - fake) * paragraphs.lengths).sum()
        logged_values |= {f"loss_{name}": loss.detach() / count for name, loss in losses.items()}
        return total + weighted_sum(losses, self.weights), logged_values


def reversed_paragraphs(paragraphs: Paragraphs) -> tuple[Paragraphs, Tensor]:
    """Each from its last word to its first, and [N] where each token went. The last END stays last."""
    mask, mirror = paragraphs.mask, _reversal(paragraphs.lengths, kept=1)
    words, tags = (one.masked_scatter(mask, one[mask][mirror]) for one in (paragraphs.words, paragraphs.tags))
    return Paragraphs(words, tags, paragraphs.lengths), mirror


def _reversal(lengths: Tensor, kept: int = 0) -> Tensor:
    """[N] the order that turns each run round, but for its last `kept` tokens."""
    rows, ends = torch.repeat_interleave(lengths), lengths.cumsum(0)
    places, first, stop = (
        torch.arange(len(rows), device=rows.device),
        (ends - lengths)[rows],
        ends[rows] - kept,
    )
    return torch.where(places < stop, first + stop - 1 - places, places)
