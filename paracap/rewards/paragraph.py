"""Self-critical sequence training (Rennie et al., 2017): one reward for the whole paragraph."""

from typing import Literal

import numpy as np

from paracap.errors import ParacapError
from paracap.rewards.base import PhiReward
from paracap.rewards.phi import Phi
from paracap.rewards.policy_gradient import Credit
from paracap.rewards.rollout import Rollout


class ParagraphReward(PhiReward):
    """Every sentence of a sample earns the paragraph's `score`. Override that for a reward of your own.

    Args:
        weight: Its weight in the sum of rewards.
        phi: The measure φ. The default is CIDEr-D.
        baseline: The score of the "greedy" paragraph, or the mean of the image's other samples.
    """

    def __init__(
        self,
        weight: float = 1.0,
        phi: Phi | None = None,
        baseline: Literal["greedy", "leave_one_out"] = "greedy",
    ) -> None:
        super().__init__(weight, phi)
        self.baseline = baseline
        self.expects = "greedy" if baseline == "greedy" else None

    def check(self, samples: int) -> None:
        if self.baseline == "leave_one_out" and samples < 2:
            raise ParacapError(
                "The leave_one_out baseline needs other samples. Set self_critical.samples to 2 or more."
            )

    def paragraph_total(self, by_sentence: np.ndarray) -> float:
        return by_sentence[0]

    def credit(self, rollout: Rollout) -> Credit:
        scores = np.asarray(self.score_with_images(rollout.samples, rollout.images), float)
        if self.baseline == "greedy":
            baselines = np.asarray(self.score_with_images(rollout.greedy, rollout.images), float)
        else:
            by_image = scores.reshape(-1, rollout.per_image)
            baselines = ((by_image.sum(1, keepdims=True) - by_image) / (rollout.per_image - 1)).ravel()
        counts = [len(sample) for sample in rollout.samples]
        return Credit(np.repeat(scores, counts), np.repeat(baselines, counts))
