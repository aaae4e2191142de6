"""The paired bootstrap (Koehn, 2004): every run is scored on the same resamples of the images."""

from collections.abc import Sequence

import numpy as np

from paracap.metrics.measure import Measure

RESAMPLES = 2000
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


def interval(resampled: np.ndarray) -> list[float]:
    """The middle 95% of the resampled values."""
    return [float(bound) for bound in np.percentile(resampled, [2.5, 97.5])]


def interval_over_seeds(resampled: np.ndarray, by_seed: np.ndarray, seed: int) -> list[float]:
    """The 95% interval of a mean over training seeds, for the luck of the images and that of the seeds.

    `resampled` is that mean on each resample of the images, and `by_seed` each seed's value on all images.
    A few seeds are too few to resample, so their mean's error is drawn from Student's t, and added.
    """
    if len(by_seed) < 2:
        return interval(resampled)
    error = by_seed.std(ddof=1) / np.sqrt(len(by_seed))
    shape = (max(1, _SEED_DRAWS // len(resampled)), len(resampled))
    return interval(resampled + error * np.random.default_rng(seed).standard_t(len(by_seed) - 1, shape))


def p_value(difference: float, resampled_differences: np.ndarray) -> float:
    """The two-sided chance of so large a difference between equally good runs.

    The resampled differences, moved to centre on 0, stand for what such runs would show.
    """
    as_large = np.count_nonzero(np.abs(resampled_differences - difference) >= abs(difference))
    return float((as_large + 1) / (len(resampled_differences) + 1))
