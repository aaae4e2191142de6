"""The metrics of a table: the usual ones, and those that it or the command adds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import Any, NamedTuple

from paracap.data.readers.formats.paths import walk
from paracap.errors import ParacapError, located
from paracap.evaluation.image_text import ImageText
from paracap.evaluation.labels import IMAGE_LEVEL, LABELS, label_of
from paracap.evaluation.score import ScoringOptions
from paracap.metrics.base import Metric, MissingImagesError, ScoredImages, digest
from paracap.metrics.evaluation import LOWER_IS_BETTER, Evaluation
from paracap.metrics.selection import METRICS, metric_list
from paracap.reproduction.aggregation import NO_LENGTH_PENALTY
from paracap.reproduction.official_split import is_official
from paracap.reproduction.runs import GAP, Study
from paracap.reproduction.score_cache import RunScores, ScoreCache, score_files
from paracap.reproduction.table_spec import TableSpec
from paracap.text.display import printable, quoted

_OPTIONS_OF = {"chair": {"true_objects", "synonyms"}, "image_text": {"images", "encoder"}}
_USUAL_KEYS = [key for key in LABELS if key not in IMAGE_LEVEL]


class _Further(NamedTuple):
    metric: Metric
    keys: list[str]
    signature: str


class Scoring:
    """Each further metric is tried on the references at once, which finds its keys and its mistakes.

    `options` are keywords of `paracap.score`.
    """

    def __init__(self, study: Study, options: Mapping[str, Any]) -> None:
        self.store, self.ids, self.notes = study.store, study.store.split(study.split), list[str]()
        self.options = ScoringOptions(split=study.split, first_reference=is_official(self.store.splits))
        implied = [name for name, own in _OPTIONS_OF.items() if options.keys() & own]
        asked = ScoringOptions(**{**options, "metrics": [*METRICS, *options["metrics"], *implied]})
        trial = Evaluation(corpus=dict.fromkeys(_USUAL_KEYS, 0.0), lower_is_better=set(LOWER_IS_BETTER))
        self.further = [self._try(metric, trial, asked.subset) for metric in asked.select().instances]
        self.keys, self.lower_is_better = [*trial.corpus, GAP], trial.lower_is_better

    def _try(self, metric: Metric, trial: Evaluation, subset: bool) -> _Further:
        ids, known = self.ids, len(trial.measures)
        try:
            metric.check(self._images(ids))
        except MissingImagesError as error:
            ids = list(filterfalse(set(error.ids).__contains__, ids))
            if len(ids) < 2:
                raise
            if not subset:
                raise ParacapError(f"{error}, or pass --subset to give that metric only the others") from None
        tried = self._images(ids[:2] if isinstance(metric, ImageText) else ids)
        trial.add_metric(metric, [own[0] for own in tried.references], tried)
        keys, fields = list(trial.measures)[known:], dict(metric.signature(self._images(ids)))
        if len(ids) < len(self.ids):
            fields["subset"] = f"{len(ids)}-of-{len(self.ids)}"
            self.notes.append(f"Only {len(ids):,} of the images count for {', '.join(map(label_of, keys))}.")
        return _Further(metric, keys, "".join(f"|{key}:{value}" for key, value in fields.items()))

    def _images(self, ids: Sequence[str]) -> ScoredImages:
        most = 1 if self.options.first_reference else None
        return ScoredImages(ids, [self.store.texts(image)[:most] for image in ids])

    def check(self, table: TableSpec) -> None:
        """Refuse a table that names a score which it would not get."""
        with located(printable(table.path)):
            named = {"columns": table.columns}
            named |= {f"row {quoted(label)}": list(scores) for label, scores in table.published.items()}
            claimed = {f"claim {number}": one.metrics for number, one in enumerate(table.claims, start=1)}
            for place, key in ((place, key) for place, keys in (named | claimed).items() for key in keys):
                if key in IMAGE_LEVEL and key not in self.keys:
                    option = "true_objects" if key.startswith("chair") else "images"
                    flag = option.replace("_", "-")
                    raise ParacapError(f"{place}: {key} needs {option} under scoring, or --{flag}.")
                if key not in self.keys:
                    raise ParacapError(
                        f"{place}: There is no score {quoted(key)}. Choose among {', '.join(self.keys)}, "
                        "or add a metric under scoring."
                    )
                if place in claimed and (key == GAP or (key in LABELS and key.startswith("distinct"))):
                    raise ParacapError(f"{place}: {key} has no interval. Give the claim other metrics.")
            if table.figure == "by_position" and not any(
                key.startswith("sentence_") for key in table.columns
            ):
                raise ParacapError("The figure by_position needs a column such as sentence_cider. Add one.")

    def columns(self, table: TableSpec) -> list[str]:
        """A further metric that has no column gets one for each of its keys."""
        unshown = [key for one in self.further if not {*one.keys} & {*table.columns} for key in one.keys]
        return [*table.columns, *unshown]

    def score(self, paths: Sequence[Path], usual_metrics: Sequence[str]) -> dict[Path, RunScores]:
        needed = frozenset({NO_LENGTH_PENALTY} | {"meteor"}.intersection(usual_metrics))
        options = replace(self.options, metrics=usual_metrics)
        scored = score_files(paths, self.store, options, ScoreCache("scores", needed))
        for metric, keys, fields in self.further:
            # Nothing tells when a user's code or what it reads has changed, and CHAIR is quick.
            cache = _cache_of(metric, keys, fields) if type(metric) is ImageText else None
            further = score_files(
                paths, self.store, replace(self.options, metrics=[metric], subset=True), cache
            )
            for path, (scores, resampled) in scored.items():
                scores |= {key: further[path].scores[key] for key in keys}
                scores["signature"] += fields
                resampled |= further[path].resampled
        return scored


def joined_options(table: TableSpec, given: Mapping[str, Any]) -> dict[str, Any]:
    """The command's metrics are added to the table's, and its other options replace the table's."""
    given = {key: value for key, value in given.items() if value is not None}
    metrics = [one for options in (table.scoring, given) for one in metric_list(options.get("metrics", []))]
    return {
        **table.scoring,
        **given,
        "metrics": [one for at, one in enumerate(metrics) if one not in metrics[:at]],
    }


def _cache_of(metric: ImageText, keys: list[str], signature: str) -> ScoreCache:
    files = {
        file.resolve(): file.stat()
        for one in metric.photos.folders
        for file in (walk(one) if one.is_dir() else [one])
    }
    photos = digest(f"{file} {status.st_size} {status.st_ctime_ns}" for file, status in files.items())
    return ScoreCache("image_text", frozenset(keys), f"{signature} {photos}")
