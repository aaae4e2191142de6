"""Metrics as a user would write them."""

import numpy as np

from paracap.metrics import Metric


class Letters(Metric):
    needs_references = False

    def __init__(self, weight=1):
        self.weight = weight

    def score(self, paragraphs, images):
        return {"letters": [self.weight * len(text) for text in paragraphs]}


class Scripted(Metric):
    """Gives `values` in turn, one for each validation."""

    def __init__(self, values, lower_is_better=False):
        self.values, self.lower_is_better = list(values), lower_is_better

    def score(self, paragraphs, images):
        return {"scripted": np.full(len(paragraphs), self.values.pop(0))}


class Giving(Metric):
    def __init__(self, result):
        self.result = result

    def score(self, paragraphs, images):
        return self.result
