"""Ways of writing a paragraph with any architecture."""

from paracap.decoding.decode import decode
from paracap.decoding.policy import Policy, Step
from paracap.decoding.settings import Decoding

__all__ = ["Decoding", "Policy", "Step", "decode"]
