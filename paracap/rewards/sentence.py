"""Rewards that value each sentence by itself."""

from abc import abstractmethod

import numpy as np

from paracap.data.frequencies import Sentences
from paracap.data.store import Store
from paracap.rewards.base import Reward
from paracap.rewards.policy_gradient import Credit
from paracap.rewards.rollout import Rollout, SampledImage


class SentenceReward(Reward):
    """A sentence earns its own value, less the mean value of the sentences in the image's other samples.

    With one sample, the greedy paragraph stands in for those. Stopping earns nothing, since a penalty would
    teach the model to write less, and a prize to write more.
    """

    def __init__(self, weight: float = 1.0) -> None:
        super().__init__(weight)

    def prepare(self, store: Store) -> None:
        """φ is not used."""

    def check(self, samples: int) -> None:
        self.expects = "greedy" if samples == 1 else None

    @abstractmethod
    def sentence_values(self, paragraphs: list[Sentences], images: list[SampledImage]) -> list[np.ndarray]:
        """For each paragraph, a value for each of its sentences."""

    def credit(self, rollout: Rollout) -> Credit:
        earned = self.sentence_values(rollout.samples, rollout.images)
        counts = np.array(list(map(len, earned)))
        if rollout.per_image == 1:
            baselines = np.array(list(map(np.mean, self.sentence_values(rollout.greedy, rollout.images))))
        else:
            own = np.array([list(map(np.sum, earned)), counts]).reshape(2, -1, rollout.per_image)
            others = own.sum(2, keepdims=True) - own
            baselines = (others[0] / others[1]).ravel()
        return Credit(np.concatenate(earned), np.repeat(baselines, counts))

    def stop_advantages(self, rollout: Rollout) -> np.ndarray:
        return np.zeros(sum(map(len, rollout.samples)))

    def paragraph_values(self, paragraphs: list[Sentences], images: list[SampledImage]) -> np.ndarray:
        return np.array(list(map(self.paragraph_total, self.sentence_values(paragraphs, images))))
