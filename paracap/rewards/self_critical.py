"""The settings of the self-critical phase."""

from typing import Literal

from pytorch_lightning import Callback

from paracap.bounds import Natural, Positive, Samples, Share, Temperature, check_bounds


class SelfCritical(Callback):
    """It does nothing without a reward.

    Args:
        epochs: The length of the phase in `fit`. A Trainer of your own has its `max_epochs` instead.
        learning_rate: Adam's rate at the start of the phase.
        samples: Paragraphs sampled for each image.
        stop: Train the stop head as an "action" of the policy, or keep its "cross_entropy".
        cross_entropy_share: The share of the first phase's loss in this one's.
        temperature: Samples are drawn, and scored, with the words' log-probabilities divided by this.
            For a model that decodes by consensus, it is at least the decoding's.
        length_limits: Samples keep to the decoding's limits on a paragraph's sentences and words.
    """

    phase = "self_critical"

    def __init__(
        self,
        epochs: Natural = 30,
        learning_rate: Positive = 5e-5,
        samples: Samples = 1,
        stop: Literal["action", "cross_entropy"] = "action",
        cross_entropy_share: Share = 0.0,
        temperature: Temperature = 1.0,
        length_limits: bool = False,
    ) -> None:
        check_bounds(SelfCritical, locals())
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.samples = samples
        self.stop = stop
        self.cross_entropy_share = cross_entropy_share
        self.temperature = temperature
        self.length_limits = length_limits
