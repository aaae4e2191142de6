"""Ways of writing a paragraph with any architecture."""

from paracap.decoding.ensemble import Ensemble
from paracap.decoding.generator import Generator
from paracap.decoding.policy import Policy, Step
from paracap.decoding.settings import Decoding

__all__ = ["Decoding", "Ensemble", "Generator", "Policy", "Step"]
