"""One set of per-image statistics gives an image's score, the corpus score and its resampled values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Measure:
    """Statistics [images, k] that add up over images, and the formula that makes a score of any such sum."""

    statistics: np.ndarray
    formula: Callable[[np.ndarray], np.ndarray]
    scale: float = 100.0
    matches: np.ndarray | None = None  # [images] A resample with none scores 0, whatever the smoothing gives.

    @classmethod
    def ratio(cls, parts: ArrayLike, wholes: ArrayLike, scale: float = 100.0) -> "Measure":
        """The sum of the images' parts over the sum of their wholes."""
        statistics = np.stack(np.broadcast_arrays(parts, wholes), axis=-1).astype(float)
        return cls(statistics, _first_over_second, scale)

    @classmethod
    def mean(cls, values: ArrayLike, scale: float = 100.0) -> "Measure":
        """The mean of one value for each image."""
        return cls.ratio(values, 1, scale)

    def per_image(self) -> np.ndarray:
        return self.scale * self.formula(self.statistics)

    def corpus(self) -> float:
        return float(self.scale * self.formula(self.statistics.sum(axis=0)))

    def resampled(self, draws: np.ndarray) -> np.ndarray:
        """Return the corpus score of each resample; `draws` [resamples, images] counts each image in it."""
        scores = self.scale * self.formula(draws @ self.statistics)
        return scores if self.matches is None else scores * (draws @ self.matches > 0)


def divide(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    """Divide, with 0 where the whole is 0."""
    return np.divide(parts, wholes, out=np.zeros(np.shape(parts)), where=wholes != 0)


def _first_over_second(statistics: np.ndarray) -> np.ndarray:
    return divide(statistics[..., 0], statistics[..., 1])
