"""The paired bootstrap (Koehn, 2004): every run is scored on the same resamples of the images."""

from collections.abc import Sequence

import numpy as np

from paracap.metrics.measure import Measure

RESAMPLES = 2000
_BLOCK = 100  # resamples held in memory at once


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


def p_value(difference: float, resampled_differences: np.ndarray) -> float:
    """The two-sided chance of so large a difference between equally good runs.

    The resampled differences, moved to centre on 0, stand for what such runs would show.
    """
    as_large = np.count_nonzero(np.abs(resampled_differences - difference) >= abs(difference))
    return float((as_large + 1) / (len(resampled_differences) + 1))
