"""The incremental reward (Bypass, Eqs. 13 and 16)."""

import numpy as np

from paracap.data.frequencies import Sentences
from paracap.rewards.base import PhiReward
from paracap.rewards.policy_gradient import Credit
from paracap.rewards.prefix_cider import PrefixCider
from paracap.rewards.rollout import Rollout, SampledImage


class IncrementalReward(PhiReward):
    """A sentence earns what it adds to φ against the whole reference, less what the greedy one adds."""

    expects = "greedy_continuations"
    needs_centring = True
    default_phi = PrefixCider

    def credit(self, rollout: Rollout) -> Credit:
        paragraphs, references = [], []
        for sample, greedy, own in zip(
            rollout.samples, rollout.greedy_continuations, rollout.references, strict=True
        ):
            for j, sentence in enumerate(sample):
                paragraphs += [sample[:j], [*sample[:j], sentence], [*sample[:j], greedy[j]]]
                references += [own] * 3
        before, with_sampled, with_greedy = self.phi(paragraphs, references).reshape(-1, 3).T
        return Credit(with_sampled - before, with_greedy - before)  # Eqs. 13 and 16

    def paragraph_values(self, paragraphs: list[Sentences], images: list[SampledImage]) -> np.ndarray:
        return self.phi(paragraphs, [image.references for image in images])
