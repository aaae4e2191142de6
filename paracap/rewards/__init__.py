"""Self-critical training. Each reward is a Lightning callback, and works with every architecture."""

from paracap.rewards.base import Reward
from paracap.rewards.coverage import CoverageReward
from paracap.rewards.fluency import FluencyReward
from paracap.rewards.image_text import ImageTextReward
from paracap.rewards.incremental import IncrementalReward
from paracap.rewards.objects import ObjectReward
from paracap.rewards.paragraph import ParagraphReward
from paracap.rewards.phi import CiderD, Meteor, Phi, RougeL
from paracap.rewards.policy_gradient import Credit
from paracap.rewards.prefix_cider import PrefixCider
from paracap.rewards.repetition import NoveltyReward, RepetitionPenalty
from paracap.rewards.replacement import ReplacementReward
from paracap.rewards.rollout import Rollout, SampledImage
from paracap.rewards.self_critical import SelfCritical
from paracap.rewards.sentence import SentenceReward
from paracap.rewards.truth import TruthReward

__all__ = [
    "CiderD",
    "CoverageReward",
    "Credit",
    "FluencyReward",
    "ImageTextReward",
    "IncrementalReward",
    "Meteor",
    "NoveltyReward",
    "ObjectReward",
    "ParagraphReward",
    "Phi",
    "PrefixCider",
    "RepetitionPenalty",
    "ReplacementReward",
    "Reward",
    "Rollout",
    "RougeL",
    "SampledImage",
    "SelfCritical",
    "SentenceReward",
    "TruthReward",
]
