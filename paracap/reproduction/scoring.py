"""The metrics of a table: the usual ones, and those that it or the command adds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from paracap.data.readers.formats.paths import walk
from paracap.errors import ParacapError, located
from paracap.evaluation.image_text import ImageText
from paracap.evaluation.labels import IMAGE_LEVEL, LABELS, label_of
from paracap.evaluation.pairing import pair
from paracap.evaluation.score import ScoringOptions
from paracap.metrics.base import Metric, MissingImagesError, ScoredImages, digest
from paracap.metrics.evaluation import LOWER_IS_BETTER, Evaluation
from paracap.metrics.selection import METRICS, metric_list
from paracap.reproduction.official_split import is_official
from paracap.reproduction.runs import GAP, RowRun, Study
from paracap.reproduction.score_cache import RunScores, score_files, score_texts
from paracap.reproduction.table_spec import TableSpec
from paracap.text.display import listed, printable, quoted

_OPTIONS_OF = {"chair": {"true_objects", "synonyms"}, "image_text": {"images", "encoder"}}


class _Further(NamedTuple):
    metric: Metric
    keys: list[str]
    signature: str


class Scoring:
    """Each further metric is tried on the references at once, which finds its keys and its mistakes.

    The options are keywords of `paracap.score`. The command's metrics are added to the table's, and its other
    options replace the table's.
    """

    def __init__(self, study: Study, of_table: Mapping[str, Any], of_command: Mapping[str, Any]) -> None:
        self.study, self.ids, self.notes = study, study.store.split(study.split), list[str]()
        self.options = ScoringOptions(split=study.split, first_reference=is_official(study.store.splits))
        self._given: dict[Path, dict[str, str]] = {}  # the texts of the rows that are files
        options = {**of_table, **of_command}
        named = [one for given in (of_table, of_command) for one in metric_list(given.get("metrics", []))]
        implied = [name for name, own in _OPTIONS_OF.items() if options.keys() & own]
        options["metrics"] = [*METRICS, *(one for at, one in enumerate(named) if one not in named[:at])]
        options["metrics"] += implied
        asked = ScoringOptions(**options)
        usual = {key: 0.0 for key in LABELS if key not in IMAGE_LEVEL}
        trial = Evaluation(corpus=usual, lower_is_better=set(LOWER_IS_BETTER))
        self.further = [self._try(metric, trial, asked.subset) for metric in asked.select().instances]
        self.keys, self.lower_is_better = [*trial.corpus, GAP], trial.lower_is_better

    def _try(self, metric: Metric, trial: Evaluation, subset: bool) -> _Further:
        ids, known = self.ids, len(trial.measures)
        try:
            metric.check(self._images(ids))
        except MissingImagesError as error:
            missing = set(error.ids)
            ids = [image for image in ids if image not in missing]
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
        return ScoredImages(ids, [self.study.store.texts(image)[:most] for image in ids])

    def check(self, table: TableSpec) -> None:
        """Refuse a table that names a score which it would not get, or whose files lack an image."""
        for label, path in table.files.items():
            with located(f"{printable(table.path)}: row {quoted(label)}"):
                self._given[path] = self._read(path)
        named = {"columns": table.columns}
        named |= {f"row {quoted(label)}": one["published"] for label, one in table.annotations.items()}
        claimed = {f"claim {number}": one.metrics for number, one in enumerate(table.claims, start=1)}
        for place, key in ((place, key) for place, keys in (named | claimed).items() for key in keys):
            where = f"{printable(table.path)}: {place}"
            if key in IMAGE_LEVEL and key not in self.keys:
                option = "true_objects" if key.startswith("chair") else "images"
                flag = option.replace("_", "-")
                raise ParacapError(f"{where}: {key} needs {option} under scoring, or --{flag}.")
            if key not in self.keys:
                raise ParacapError(
                    f"{where}: There is no score {quoted(key)}. Choose among {', '.join(self.keys)}, "
                    "or add a metric under scoring."
                )
            if place in claimed and (key == GAP or (key in LABELS and key.startswith("distinct"))):
                raise ParacapError(f"{where}: {key} has no interval. Give the claim other metrics.")

    def _read(self, path: Path) -> dict[str, str]:
        """It may have more images, as a published run has beside a store of part of its test split."""
        pairing = pair({str(path): path}, self.study.store, self.options, self.study.split, subset=True)
        if missing := sorted({*self.ids} - {*pairing.ids}):
            raise ParacapError(
                f"{printable(path)} lacks {listed(missing)}. A row needs every image of the split."
            )
        return dict(zip(pairing.ids, pairing.runs[0], strict=True))

    def columns(self, table: TableSpec) -> list[str]:
        """A further metric that has no column gets one for each of its keys."""
        unshown = [key for one in self.further if not {*one.keys} & {*table.columns} for key in one.keys]
        return [*table.columns, *unshown]

    def score(self, table: TableSpec, seeds: list[int]) -> dict[str, list[RunScores]]:
        """Each row's scores by seed, on the usual metrics and the further ones. A file counts as one seed."""
        store, files = self.study.store, {label: [path] for label, path in table.files.items()}
        given = {path: self._given[path] for path in table.files.values()}
        gaps: dict[Path, float | None] = {}
        for label, (training, captioning) in table.rows.items():
            runs = [RowRun(self.study, training, seed) for seed in seeds]
            files[label] = [run.predictions(captioning) for run in runs]
            gaps |= {run.predictions(captioning): run.gap(captioning) for run in runs}

        def score_all(options: ScoringOptions, *cache: str) -> dict[Path, RunScores]:
            """No cache is written beside a user's own file."""
            return score_files(gaps, store, options, *cache) | score_texts(given, store, options)

        scored = score_all(replace(self.options, metrics=METRICS), "scores", ",".join(METRICS))
        for path, gap in gaps.items():
            scored[path].scores[GAP] = gap
        for metric, keys, signature in self.further:
            # Nothing tells when a user's code or what it reads has changed, and CHAIR is quick.
            is_cached = type(metric) is ImageText
            cache = ("image_text", f"{signature} {_photos_digest(metric)}") if is_cached else ()
            further = score_all(replace(self.options, metrics=[metric], subset=True), *cache)
            for path, (scores, resampled) in scored.items():
                scores |= {key: further[path].scores[key] for key in keys}
                scores["signature"] += signature
                resampled |= further[path].resampled
        return {label: [scored[path] for path in paths] for label, paths in files.items()}


def _photos_digest(metric: Any) -> str:
    files = (file for one in metric.photos.folders for file in (walk(one) if one.is_dir() else [one]))
    statuses = {file.resolve(): file.stat() for file in files}
    return digest(f"{file} {status.st_size} {status.st_ctime_ns}" for file, status in statuses.items())
