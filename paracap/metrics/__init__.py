"""Scorers on NumPy, and thin torchmetrics classes over them."""

from paracap.metrics.base import Marks, Metric, ScoredImages
from paracap.metrics.measure import Measure

__all__ = ["Marks", "Measure", "Metric", "ScoredImages"]
