"""What all rewards share."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from pytorch_lightning import Callback, LightningModule, Trainer

from paracap.data.frequencies import Sentences
from paracap.data.store import Store
from paracap.models import ParagraphModel
from paracap.models.base.objective import CrossEntropy
from paracap.rewards.phi import CiderD, Phi
from paracap.rewards.rollout import GreedyText, Rollout
from paracap.rewards.self_critical import SelfCritical


class Credit(NamedTuple):
    """[M] for each sampled sentence, in order. Its tokens are weighed by the difference."""

    reward: np.ndarray
    baseline: np.ndarray


class Reward(Callback, ABC):
    """A Trainer with one or more of these trains self-critically, on their weighted sum.

    Args:
        weight: Its weight in the sum.
        phi: The measure φ. The default is CIDEr-D.
    """

    # What `credit` will ask the rollout for. Naming it here only saves time.
    expects: GreedyText | None = None

    def __init__(self, weight: float = 1.0, phi: Phi | None = None) -> None:
        self.weight = weight
        self.phi = phi or CiderD()

    def check(self, samples: int) -> None:
        """Refuse a number of samples for each image that this reward cannot work with."""

    def prepare(self, store: Store) -> None:
        """Called once before the phase."""
        self.phi.prepare(store)

    def score(self, paragraphs: list[Sentences], references: list[list[Sentences]]) -> np.ndarray:
        """The value of each paragraph, were it to end there, against its whole references."""
        return self.phi(paragraphs, references)

    @abstractmethod
    def credit(self, rollout: Rollout) -> Credit:
        """What each sampled sentence earned, and what it is measured against."""

    def stop_advantages(self, rollout: Rollout) -> np.ndarray:
        """[M] what the paragraph gained by going on after each sentence, which is 0 after the last.

        The baseline, the score of stopping there, is known before the choice and so adds no bias.
        """
        prefixes, references = [], []
        for sample, own in zip(rollout.samples, rollout.references, strict=True):
            prefixes += [sample[: count + 1] for count in range(len(sample))]
            references += [own] * len(sample)
        values = np.asarray(self.score(prefixes, references), float)
        counts = [len(sample) for sample in rollout.samples]
        return np.repeat(values[np.cumsum(counts) - 1], counts) - values

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        callbacks = trainer.callbacks  # type: ignore[attr-defined]
        rewards = [callback for callback in callbacks if isinstance(callback, Reward)]
        if stage == "fit" and self is rewards[0]:
            assert isinstance(pl_module, ParagraphModel)
            phase = next((one for one in callbacks if isinstance(one, SelfCritical)), None) or SelfCritical()
            phase.begin(trainer, pl_module, rewards)

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        assert isinstance(pl_module, ParagraphModel)
        pl_module.objective = CrossEntropy()
