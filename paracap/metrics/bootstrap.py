"""The paired bootstrap (Koehn, 2004): every run is scored on the same resamples of the images."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from paracap.metrics.measure import Measure

RESAMPLES = 2000
LEVEL = 0.05  # p is below it exactly when the 95% interval excludes 0
_BLOCK = 100  # resamples held in memory at once
_SEED_DRAWS = 200_000  # the tails of Student's t are long, and need this many to settle


def resample(runs: Sequence[dict[str, Measure]], resamples: int, seed: int) -> list[dict[str, np.ndarray]]:
    """Return, for each run and measure, the corpus scores [resamples] of images drawn with replacement."""
    images = len(next(iter(runs[0].values())).statistics)
    random = np.random.default_rng(seed)
    scores = [{key: np.empty(resamples) for key in measures} for measures in runs]
    for start in range(0, resamples, _BLOCK):
        drawn = random.integers(images, size=(min(_BLOCK, resamples - start), images))
        draws = np.array([np.bincount(row, minlength=images) for row in drawn], dtype=float)
        for measures, run_scores in zip(runs, scores, strict=True):
            for key, measure in measures.items():
                run_scores[key][start : start + _BLOCK] = measure.resampled(draws)
    return scores


@dataclass(frozen=True)
class Estimate:
    """A score of a run that was trained with one seed or several."""

    by_seed: np.ndarray  # [seeds], on all images
    resampled: np.ndarray  # [resamples], the mean over the seeds on each resample of the images

    @classmethod
    def of(cls, by_seed: Sequence[float], resampled: Sequence[np.ndarray]) -> "Estimate":
        return cls(np.array(by_seed), np.mean(resampled, axis=0))

    def interval(self, seed: int) -> list[float]:
        """It covers the variance over images and training seeds. `seed` is the bootstrap's."""
        return interval(with_seed_error(self.resampled, [self.by_seed], seed))

    def test_against(self, other: "Estimate", seed: int) -> dict[str, Any]:
        """This minus the other. Equally many seeds are paired in order, since they may share a start."""
        resampled = _minus(self.resampled, other.resampled)
        is_paired = len(self.by_seed) == len(other.by_seed)
        groups = [_minus(self.by_seed, other.by_seed)] if is_paired else [self.by_seed, other.by_seed]
        differences = with_seed_error(resampled, groups, seed)
        return {
            "difference": float(_minus(self.by_seed.mean(), other.by_seed.mean())),
            **({"by_seed": groups[0].tolist()} if is_paired else {}),
            "interval": interval(differences),
            "image_interval": interval(resampled),
            "p": p_value(differences),
        }


def with_seed_error(resampled: np.ndarray, groups: Sequence[np.ndarray], seed: int) -> np.ndarray:
    """Add to the resamples of a mean the error that each independent group of training seeds gives it.

    A few seeds are too few to resample, so the error of their mean is drawn from Student's t.
    """
    random = np.random.default_rng(seed)
    shape = (max(1, _SEED_DRAWS // len(resampled)), len(resampled))
    for by_seed in groups:
        if (seeds := len(by_seed)) > 1:
            resampled = resampled + by_seed.std(ddof=1) / np.sqrt(seeds) * random.standard_t(seeds - 1, shape)
    return resampled


def interval(resampled: np.ndarray) -> list[float]:
    """The middle 95%. Each bound is one of the values, so that a count says on which side of 0 it lies."""
    outside = resampled.size // 40
    return np.sort(resampled, axis=None)[[outside, -1 - outside]].tolist()


def p_value(differences: np.ndarray) -> float:
    """Twice the share of the resampled differences that reach 0 from their side: `interval`, inverted."""
    reaching = min(np.count_nonzero(differences <= 0), np.count_nonzero(differences >= 0))
    # Over n + 1, it is below 1/20 exactly when `reaching` is at most n // 40.
    return float(np.clip(2 * reaching, 1, differences.size + 1) / (differences.size + 1))


def _minus(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Equal scores tie, even where their sums were rounded in another order."""
    return np.where(np.isclose(one, other, rtol=1e-12, atol=0), 0.0, one - other)
