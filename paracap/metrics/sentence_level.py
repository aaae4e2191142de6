"""Sentence j of a prediction against sentence j of its references (Bypass, Tables 1 and 4, and Fig. 2)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from paracap.metrics.bleu import bleu_of
from paracap.metrics.cider import cider_star_of
from paracap.metrics.measure import Measure, divide
from paracap.metrics.meteor import meteor
from paracap.metrics.ngrams import Overlap

POSITIONS = 6
NORMAL_95 = 1.959964

Sentences = Sequence[Sequence[str]]


@dataclass(frozen=True)
class PositionScores:
    """One metric's scores [images, POSITIONS] on the papers' scale, and which of them count."""

    scores: np.ndarray
    counted: np.ndarray

    def per_image(self) -> np.ndarray:
        return divide(self.scores.sum(axis=1), self.counted.sum(axis=1))

    def by_position(self) -> dict[str, list[float]]:
        """Return each position's mean and its 95% margin."""
        columns = [scores[counted] for scores, counted in zip(self.scores.T, self.counted.T, strict=True)]
        return {
            "mean": [float(column.mean()) if len(column) else 0.0 for column in columns],
            "margin": [margin_of_error(column) for column in columns],
        }


def margin_of_error(values: np.ndarray) -> float:
    """Half the width of the mean's 95% interval; 0 where there are too few values to tell."""
    return float(NORMAL_95 * values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else 0.0


def sentence_level_scores(
    predictions: Sequence[Sentences],
    references: Sequence[Sequence[Sentences]],
    with_meteor: bool = False,
    skip_absent: bool = False,
) -> dict[str, PositionScores]:
    """Score paragraphs given as tokenised sentences by BLEU, CIDEr* and, if asked, METEOR.

    A position that either side lacks scores 0. `skip_absent` leaves out those that the references lack.
    """
    paired = np.zeros((len(predictions), POSITIONS), dtype=bool)
    counted = np.ones_like(paired)
    predicted, referenced = [], []
    for image, (prediction, own_references) in enumerate(zip(predictions, references, strict=True)):
        longest = max(map(len, own_references))
        counted[image, longest:] = not skip_absent
        for position in range(min(len(prediction), longest, POSITIONS)):
            paired[image, position] = True
            predicted.append(prediction[position])
            referenced.append(
                [reference[position] for reference in own_references if position < len(reference)]
            )

    overlap = Overlap(predicted, referenced)
    measures = bleu_of(overlap) | {"cider": Measure.mean(cider_star_of(overlap))}
    if with_meteor:
        measures["meteor"] = meteor(predicted, referenced)

    results = {}
    for key, measure in measures.items():
        scores = np.zeros(paired.shape)
        scores[paired] = measure.per_image()
        results[f"sentence_{key}"] = PositionScores(scores, counted)
    return results
