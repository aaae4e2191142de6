"""What all rewards share."""

from abc import ABC, abstractmethod

import numpy as np
from pytorch_lightning import Callback, LightningModule, Trainer

from paracap.data.datamodule import store_of
from paracap.data.frequencies import Sentences
from paracap.data.store import Store
from paracap.models import ParagraphModel
from paracap.rewards.phi import CiderD, Phi
from paracap.rewards.policy_gradient import Credit, PolicyGradient
from paracap.rewards.rollout import GreedyText, Rollout, SampledImage
from paracap.rewards.self_critical import SelfCritical


class Reward(Callback, ABC):
    """A Trainer with one or more of these trains self-critically, on their weighted sum.

    Args:
        weight: Its weight in the sum.
        phi: The measure φ. The default is CIDEr-D, and `PrefixCider` in Bypass's two rewards.
    """

    # What `credit` will ask the rollout for. Naming it here only saves time.
    expects: GreedyText | None = None
    # Whether `credit`'s baseline leaves a mean advantage at each sentence position, to be taken off too.
    needs_centring = False
    default_phi: type[Phi] = CiderD

    def __init__(self, weight: float = 1.0, phi: Phi | None = None) -> None:
        self.weight = weight
        self.phi = phi or self.default_phi()

    def check(self, samples: int) -> None:
        """Refuse a number of samples for each image that this reward cannot work with."""

    def prepare(self, store: Store) -> None:
        """Called once before the phase."""
        self.phi.prepare(store)

    def score(self, paragraphs: list[Sentences], references: list[list[Sentences]]) -> np.ndarray | None:
        """The value of each paragraph, were it to end there. None from a reward that gives only `credit`."""
        return None

    def score_with_images(self, paragraphs: list[Sentences], images: list[SampledImage]) -> np.ndarray | None:
        """`score`, for a reward that looks at more of each paragraph's image than its references."""
        return self.score(paragraphs, [image.references for image in images])

    @abstractmethod
    def credit(self, rollout: Rollout) -> Credit:
        """What each sampled sentence earned, and what it is measured against."""

    def stop_advantages(self, rollout: Rollout) -> np.ndarray | None:
        """[M] what the paragraph gained by going on after each sentence, which is 0 after the last.

        The baseline, the score of stopping there, is known before the choice and so adds no bias.
        None, from a reward that gives only `credit`, stands for what the later sentences earn.
        """
        prefixes, images = [], []
        for sample, image in zip(rollout.samples, rollout.images, strict=True):
            prefixes += [sample[: count + 1] for count in range(len(sample))]
            images += [image] * len(sample)
        if (values := self.score_with_images(prefixes, images)) is None:
            return None
        counts = [len(sample) for sample in rollout.samples]
        return np.repeat(np.take(values, np.cumsum(counts) - 1), counts) - values

    def paragraph_total(self, by_sentence: np.ndarray) -> float:
        """A paragraph's reward, from what `credit` gave its sentences."""
        return by_sentence.sum()

    def paragraph_values(self, paragraphs: list[Sentences], images: list[SampledImage]) -> np.ndarray | None:
        """Each one's `paragraph_total`, without a rollout. None from a reward that gives only `credit`."""
        return self.score_with_images(paragraphs, images)

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        """The first reward replaces the model's objective until the fit ends."""
        callbacks = trainer.callbacks  # type: ignore[attr-defined]
        rewards = [callback for callback in callbacks if isinstance(callback, Reward)]
        if stage == "fit" and self is rewards[0]:
            assert isinstance(pl_module, ParagraphModel)
            settings = (
                next((one for one in callbacks if isinstance(one, SelfCritical)), None) or SelfCritical()
            )
            for reward in rewards:
                reward.check(settings.samples)
                reward.prepare(store_of(trainer))
            self._displaced = pl_module.objective
            pl_module.objective = PolicyGradient(settings, rewards, store_of(trainer))

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if displaced := vars(self).pop("_displaced", None):
            pl_module.objective = displaced

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        self.teardown(trainer, pl_module, "fit")


class PhiReward(Reward):
    """A reward to which a paragraph is worth its φ against the whole references."""

    def score(self, paragraphs: list[Sentences], references: list[list[Sentences]]) -> np.ndarray:
        return self.phi.of_finished(paragraphs, references)
