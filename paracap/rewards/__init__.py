"""Self-critical training. Each reward is a Lightning callback, and works with every architecture."""

from paracap.rewards.base import Credit, Reward
from paracap.rewards.coverage import CoverageReward
from paracap.rewards.incremental import IncrementalReward
from paracap.rewards.paragraph import ParagraphReward
from paracap.rewards.phi import CiderD, Phi, RougeL
from paracap.rewards.repetition import RepetitionPenalty
from paracap.rewards.replacement import ReplacementReward
from paracap.rewards.rollout import Rollout
from paracap.rewards.self_critical import SelfCritical

__all__ = [
    "CiderD",
    "CoverageReward",
    "Credit",
    "IncrementalReward",
    "ParagraphReward",
    "Phi",
    "RepetitionPenalty",
    "ReplacementReward",
    "Reward",
    "Rollout",
    "RougeL",
    "SelfCritical",
]
