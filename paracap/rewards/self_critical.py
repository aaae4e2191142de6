"""The settings of the self-critical phase."""

from typing import Literal

from pytorch_lightning import Callback

from paracap import limits
from paracap.errors import require, require_at_most


class SelfCritical(Callback):
    """It does nothing without a reward.

    Args:
        epochs: The length of the phase in `fit`. A Trainer of your own has its `max_epochs` instead.
        learning_rate: Adam's rate at the start of the phase.
        samples: Paragraphs sampled for each image.
        stop: Train the stop head as an "action" of the policy, or keep its "cross_entropy".
        cross_entropy_share: The share of the first phase's loss in this one's.
        temperature: Samples are drawn, and scored, with the words' log-probabilities divided by this.
        length_limits: Samples keep to the decoding's limits on a paragraph's sentences and words.
    """

    phase = "self_critical"

    def __init__(
        self,
        epochs: int = 30,
        learning_rate: float = 5e-5,
        samples: int = 1,
        stop: Literal["action", "cross_entropy"] = "action",
        cross_entropy_share: float = 0.0,
        temperature: float = 1.0,
        length_limits: bool = False,
    ) -> None:
        require("at least 0", epochs=epochs)
        require("above 0", learning_rate=learning_rate, temperature=temperature)
        require_at_most(limits.TEMPERATURE, temperature=temperature)
        require("at least 1", samples=samples)
        require_at_most(limits.SAMPLES, samples=samples)
        require("from 0 to below 1", cross_entropy_share=cross_entropy_share)
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.samples = samples
        self.stop = stop
        self.cross_entropy_share = cross_entropy_share
        self.temperature = temperature
        self.length_limits = length_limits
