"""From texts to scores. `paracap score` and the torchmetrics classes both come here."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from paracap.errors import ParacapError
from paracap.metrics.base import Marks, Metric, ScoredImages
from paracap.metrics.bleu import bleu_of
from paracap.metrics.cider import DocumentFrequencies, cider_d_of
from paracap.metrics.diagnostics import diagnose, variety
from paracap.metrics.measure import Measure
from paracap.metrics.meteor import meteor
from paracap.metrics.ngrams import Overlap
from paracap.metrics.rouge import rouge_l
from paracap.metrics.selection import TOOLKIT_METRICS
from paracap.metrics.sentence_level import Sentences, margin_of_error, sentence_level_scores
from paracap.text.display import counted, quoted
from paracap.text.tokenizer import split_joined
from paracap.text.word_rules import PTB, WordRules

LOWER_IS_BETTER = frozenset(
    {"immediate_repetition", "delayed_repetition", "repeated_trigrams", "bad_endings"}
)
# What stands beside the scores in JSON, in the table of images and in a run's log.
_RESERVED_KEYS = {"images", "signature", "by_position", "image_id", "prediction"}
_RESERVED_KEYS |= {"loss", "loss_words", "loss_stop", "loss_tags", "loss_per_word", "grounding_gap", "reward"}


@dataclass
class Evaluation:
    """Scores on the papers' scale (×100). Those under `measures` can be resampled."""

    corpus: dict[str, float] = field(default_factory=dict)
    per_image: dict[str, np.ndarray] = field(default_factory=dict)
    measures: dict[str, Measure] = field(default_factory=dict)
    by_position: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    marks: dict[str, Marks] = field(default_factory=dict)
    lower_is_better: set[str] = field(default_factory=set)

    def add(self, measures: dict[str, Measure]) -> None:
        self.measures |= measures
        self.corpus |= {key: measure.corpus() for key, measure in measures.items()}
        self.per_image |= {key: measure.per_image() for key, measure in measures.items()}
        self.lower_is_better |= LOWER_IS_BETTER & measures.keys()

    def add_metric(self, metric: Metric, paragraphs: Sequence[str], images: ScoredImages) -> None:
        results, name = metric.score(list(paragraphs), images), type(metric).__name__
        if not (isinstance(results, Mapping) and results and all(isinstance(key, str) for key in results)):
            raise ParacapError(f"{name}.score gave {quoted(results)}; return a dict from names to values")
        if all(isinstance(values, Marks) for values in results.values()) and not self.measures:
            raise ParacapError(f"{name} gives only marks, and no score; name another metric before it")
        for key, values in results.items():
            if key in {*self.corpus, *self.marks, *_RESERVED_KEYS}:
                raise ParacapError(f"the key {quoted(key)} of {name} is taken; rename it, or drop a metric")
            if isinstance(values, Marks):
                self.marks[key] = values
                continue
            self.add({key: _as_measure(values, len(paragraphs), f"{name}'s {quoted(key)}")})
            lower = metric.lower_is_better
            if lower in (True, key) or (not isinstance(lower, bool | str) and key in lower):
                self.lower_is_better.add(key)


def _as_measure(values: Any, count: int, name: str) -> Measure:
    with suppress(TypeError, ValueError):
        measure = values if isinstance(values, Measure) else Measure.mean(np.asarray(values, float), scale=1)
        if measure.statistics.shape[:-1] == (count,) and np.isfinite(measure.statistics).all():
            return measure
    raise ParacapError(
        f"{name} is {quoted(values)}; give one finite number for each of the {counted(count, 'paragraph')}"
    )


@dataclass
class Evaluator:
    """Scores any number of runs against one list of references, given as texts for each image."""

    references: Sequence[Sequence[str]]
    metrics: Sequence[str]
    objects: Set[str] | None = None
    frequencies: DocumentFrequencies | None = None
    skip_absent_positions: bool = False
    official: bool = False
    rules: WordRules = PTB
    is_english: bool = True

    def evaluate(self, predictions: Sequence[str]) -> Evaluation:
        """Score one text for each image, in the order of the references."""
        evaluation = Evaluation()
        if self.official:
            self._add_official(evaluation, predictions)
        elif set(TOOLKIT_METRICS) & set(self.metrics):
            evaluation.add(self._paragraph_level(self.rules.corpus_tokens(predictions)))
        if {"sentence_level", "diagnostics"} & set(self.metrics):
            paragraphs = [self._tokenized_sentences(text) for text in predictions]
            if "sentence_level" in self.metrics:
                self._add_sentence_level(evaluation, paragraphs)
            if "diagnostics" in self.metrics:
                evaluation.add(self._diagnose(paragraphs))
                evaluation.corpus |= variety(paragraphs) | self._references_own_diagnostics
        return evaluation

    def _paragraph_level(self, predicted: list[list[str]]) -> dict[str, Measure]:
        referenced = self._reference_tokens
        measures: dict[str, Measure] = {}
        if {"bleu", "cider"} & set(self.metrics):
            overlap = Overlap(
                list(map(split_joined, predicted)), [list(map(split_joined, own)) for own in referenced]
            )
        if "bleu" in self.metrics:
            measures |= bleu_of(overlap)
        if "rouge_l" in self.metrics:
            measures["rouge_l"] = Measure.mean(rouge_l(predicted, referenced))
        if "cider" in self.metrics:
            both = cider_d_of(overlap, self.frequencies)
            measures["cider"], measures["cider_no_length_penalty"] = map(Measure.mean, both)
        if "meteor" in self.metrics:
            measures["meteor"] = meteor(predicted, referenced)
        return measures

    def _add_official(self, evaluation: Evaluation, predictions: Sequence[str]) -> None:
        from paracap.metrics.official import official_scores  # the toolkit is slow to import

        for key, (corpus, images) in official_scores(
            predictions, self.references, self.metrics, self.rules
        ).items():
            evaluation.corpus[key], evaluation.per_image[key] = 100 * corpus, 100 * images

    def _add_sentence_level(self, evaluation: Evaluation, paragraphs: list[Sentences]) -> None:
        results = sentence_level_scores(
            paragraphs, self._reference_sentences, "meteor" in self.metrics, self.skip_absent_positions
        )
        for key, scores in results.items():
            evaluation.add({key: Measure.mean(scores.per_image(), scale=1)})
            evaluation.corpus[f"{key}_margin"] = margin_of_error(scores.per_image())
            evaluation.by_position[key] = scores.by_position()

    def _diagnose(self, paragraphs: list[Sentences]) -> dict[str, Measure]:
        measures = diagnose(paragraphs, self._reference_sentences, self.objects)
        if not self.is_english:  # it looks for English words, and would give a perfect 0
            del measures["bad_endings"]
        return measures

    @cached_property
    def _reference_tokens(self) -> list[list[list[str]]]:
        tokens = iter(self.rules.corpus_tokens([text for own in self.references for text in own]))
        return [[next(tokens) for _ in own] for own in self.references]

    @cached_property
    def _reference_sentences(self) -> list[list[Sentences]]:
        return [[self._tokenized_sentences(text) for text in own] for own in self.references]

    @cached_property
    def _references_own_diagnostics(self) -> dict[str, float]:
        """Each image's first reference stands in for a prediction, so that both corpora have one size."""
        if not all(self.references):
            return {}
        firsts = [own[0] for own in self._reference_sentences]
        scores = {key: measure.corpus() for key, measure in self._diagnose(firsts).items()} | variety(firsts)
        return {f"reference_{key}": value for key, value in scores.items()}

    def _tokenized_sentences(self, text: str) -> Sentences:
        return [words for words in map(self.rules.tokens, self.rules.sentences(text)) if words]
