"""The replacement-based reward (Bypass, Eq. 17)."""

import numpy as np
import torch

from paracap.data.frequencies import Sentences
from paracap.rewards.base import PhiReward
from paracap.rewards.policy_gradient import Credit
from paracap.rewards.prefix_cider import PrefixCider
from paracap.rewards.rollout import Rollout, SampledImage


class ReplacementReward(PhiReward):
    """A sentence earns what it scores above saying an earlier one again, against as many reference sentences.

    The first sentence has no earlier one, and is measured against the greedy first sentence.
    """

    expects = "greedy_openings"
    needs_centring = True
    default_phi = PrefixCider

    def credit(self, rollout: Rollout) -> Credit:
        paragraphs, references = [], []
        for sample, opening, own in zip(
            rollout.samples, rollout.greedy_openings, rollout.references, strict=True
        ):
            for j, sentence in enumerate(sample):
                replacement = _replacement(sentence, sample[:j]) if j else opening
                paragraphs += [[*sample[:j], sentence], [*sample[:j], replacement]]
                references += [[reference[: j + 1] for reference in own]] * 2
        return Credit(*self.phi(paragraphs, references).reshape(-1, 2).T)  # Eq. 17

    def paragraph_values(self, paragraphs: list[Sentences], images: list[SampledImage]) -> np.ndarray:
        prefixes = [(row, j + 1) for row, paragraph in enumerate(paragraphs) for j in range(len(paragraph))]
        earned = self.phi(
            [paragraphs[row][:count] for row, count in prefixes],
            [[reference[:count] for reference in images[row].references] for row, count in prefixes],
        )
        return np.bincount([row for row, _ in prefixes], earned, len(paragraphs))


def _replacement(sentence: list[str], earlier: Sentences) -> list[str]:
    """An earlier sentence at random. A repeat is replaced by its original, so it never earns by luck."""
    return sentence if sentence in earlier else earlier[int(torch.randint(len(earlier), ()))]
