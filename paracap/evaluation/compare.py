"""Runs side by side, with paired-bootstrap intervals and p-values."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from paracap.bounds import Limit, Natural, require
from paracap.data.readers.annotations.columns import Columns
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.evaluation.labels import DIAGNOSTICS, best_of
from paracap.evaluation.layout import Texts, name_of
from paracap.evaluation.score import Scores, ScoringOptions, score_runs
from paracap.evaluation.score_tables import comparison_tables, score_record
from paracap.evaluation.tables import Table, TableReport
from paracap.metrics.bootstrap import RESAMPLES, Estimate, resample
from paracap.metrics.selection import Metrics
from paracap.text.display import printable, quoted

FEWEST_RESAMPLES = 100


class Comparison(TableReport):
    """What `paracap compare --json` prints, as a dict. It shows itself as tables.

    `["runs"][name][key]` holds `score` and `interval`, and for every run but the baseline also `difference`,
    `difference_interval` and `p`. The best run has `best`. The distinct counts have only a `score`.
    With several seeds, `score` is the mean of `by_seed`, and the intervals and `p` cover the seeds.
    """

    def tables(self) -> list[Table]:
        return comparison_tables(self)

    def records(self) -> list[dict[str, Any]]:
        return [
            {"run": printable(name), **score_record(key, result), "best": "best" in result}
            for name, run in self["runs"].items()
            for key, result in run.items()
        ]


def compare(
    runs: Mapping[str, Texts] | Sequence[Texts],
    references: Texts | None = None,
    metrics: Metrics | None = None,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
    **options: Any,
) -> Comparison:
    """Score several runs on the same images, and test each against the first.

    Args:
        runs: Predictions in any form that `score` takes, as a list or by name. A run that was trained with
            several seeds is a list of their predictions.
        references: A file or store with one or more paragraphs for each image.
        resamples: How many the bootstrap draws.
        seed: The bootstrap's seed.
        metrics, options: See `ScoringOptions`.
    """
    if isinstance(runs, str | os.PathLike) or len(runs) < 2:
        raise ParacapError("a comparison needs two or more runs; for one, use `paracap score`")
    if resamples < FEWEST_RESAMPLES:
        raise ParacapError(
            f"{resamples} resamples are too few for a 95% interval; use {FEWEST_RESAMPLES} or more"
        )
    require(Annotated[int, Limit(100_000)], resamples=resamples)
    require(Natural, seed=seed)
    if options.get("official"):
        raise ParacapError("the toolkit's scores cannot be resampled; compare without `official`")
    scoring = ScoringOptions(metrics, **options)
    named = {name: _seeds_of(name, run, scoring.id_column) for name, run in named_runs(runs).items()}
    every_seed = {label: texts for seeds in named.values() for label, texts in seeds.items()}
    scores = dict(zip(every_seed, score_runs(every_seed, references, scoring), strict=True))
    grouped = {name: [scores[label] for label in seeds] for name, seeds in named.items()}
    return compare_scores(grouped, resamples, seed)


def compare_scores(
    runs: Mapping[str, Scores | list[Scores]], resamples: int = RESAMPLES, seed: int = 0
) -> Comparison:
    """Test each of the results of one `score_runs` against the first. A list holds one run's seeds."""
    named = {str(name): own if isinstance(own, list) else [own] for name, own in runs.items()}
    baseline, every_seed = next(iter(named)), [scores for seeds in named.values() for scores in seeds]
    first, has_seeds = every_seed[0], len(every_seed) > len(named)
    if first["images"] < 2:
        raise ParacapError("one image cannot be resampled; compare the runs on more, or use `paracap score`")
    resampled = iter(resample([scores.measures for scores in every_seed], resamples, seed))
    results: dict[str, dict[str, Any]] = {}
    estimates: dict[tuple[str, str], Estimate] = {}
    for name, seeds in named.items():
        samples, results[name] = [next(resampled) for _ in seeds], {}
        for key in first.labels:
            values = [scores[key] for scores in seeds]
            result = results[name][key] = {"score": float(np.mean(values)) if seeds[1:] else values[0]}
            if has_seeds:
                result["by_seed"] = values
            if key in first.measures:
                estimate = estimates[name, key] = Estimate.of(values, [sample[key] for sample in samples])
                result["interval"] = estimate.interval(seed)
                if name != baseline:
                    test = estimate.test_against(estimates[baseline, key], seed)
                    result |= {"difference": test["difference"], "difference_interval": test["interval"]}
                    result |= {"difference_image_interval": test["image_interval"]} if has_seeds else {}
                    result["p"] = test["p"]
    for key in first.labels:
        for name in best_of(
            {name: run[key]["score"] for name, run in results.items()}, key, first.lower_is_better
        ):
            results[name][key]["best"] = True
    return Comparison(
        runs=results,
        baseline=baseline,
        references={key: first[f"reference_{key}"] for key in DIAGNOSTICS if f"reference_{key}" in first},
        images=first["images"],
        signature=f"{first['signature']}|resamples:{resamples}|seed:{seed}",
        **({"seeds": {name: len(seeds) for name, seeds in named.items()}} if has_seeds else {}),
    )


def _seeds_of(name: str, run: Any, id_column: str | None) -> dict[str, Texts]:
    """A run's predictions, by what messages call them."""
    if not (isinstance(run, list | tuple) and run and all(_is_whole_run(one, id_column) for one in run)):
        return {name: run}
    files = [Path(one).expanduser().resolve() for one in run if isinstance(one, str | os.PathLike)]
    if len(set(files)) < len(files):
        twice = printable(max(files, key=files.count))
        raise ParacapError(f"{twice} is given twice for {quoted(name)}; give each seed once")
    return {f"{name}, seed {number} of {len(run)}": one for number, one in enumerate(run, start=1)}


def _is_whole_run(item: Any, id_column: str | None) -> bool:
    """The items of one run's own list are records with an id, or pairs that begin with one."""
    if isinstance(item, Mapping):
        return Columns(id_column).id_key(list(item)) is None
    if isinstance(item, list | tuple):
        return all(isinstance(inner, Mapping | list | tuple) for inner in item)
    return isinstance(item, str | os.PathLike | Store)


def named_runs(runs: Mapping[str, Texts] | Sequence[Texts]) -> Mapping[str, Texts]:
    """Name listed runs by the first that tells them apart: file name, folder, path, place in the list."""
    if isinstance(runs, Mapping):
        return runs
    paths = [Path(name_of(run, f"run {number}")) for number, run in enumerate(runs, start=1)]
    choices = (
        [path.stem.removesuffix(".predictions") for path in paths],
        [path.absolute().parent.name for path in paths],
        [str(path) for path in paths],
    )
    numbered = [f"{path} ({number})" for number, path in enumerate(paths, start=1)]
    names = next((names for names in choices if all(names) and len(set(names)) == len(names)), numbered)
    return dict(zip(names, runs, strict=True))
