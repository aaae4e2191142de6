"""`paracap.reproduce`: plan the runs, finish them, score them and write the tables."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from filelock import FileLock

from paracap.data.feature_source import describe_source
from paracap.data.readers.formats.paths import PathLike
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.metrics.bootstrap import RESAMPLES
from paracap.metrics.evaluation import METRICS, available_metrics
from paracap.outputs import reproduced_table
from paracap.reproduction.aggregation import GAP, evaluate_claims, summarise_rows
from paracap.reproduction.execution import finish_runs
from paracap.reproduction.official_split import is_official
from paracap.reproduction.papers import PaperTable, Row, choose_tables
from paracap.reproduction.runs import RowRun, Study
from paracap.reproduction.score_cache import BOOTSTRAP_SEED, RunScores, score_files
from paracap.reproduction.tables import ReproducedTable, write_table
from paracap.text.display import counted, quoted, show


def reproduce(
    *tables: str,
    data: PathLike | Store,
    out: PathLike,
    seeds: int | Iterable[int] = (0,),
    overlays: PathLike | Iterable[PathLike] = (),
    dry_run: bool = False,
    progress: bool = True,
) -> dict[str, ReproducedTable]:
    """Train what `out` still lacks for some of the papers' tables, and return each table by its name.

    Args:
        tables: Names such as `bypass-table3` and `cae-lstm-fig5`, or `all`.
        data: The store.
        out: The folder for the runs and the tables. Several processes may share it.
        seeds: Every row is trained with each of these.
        overlays: Experiment files or shipped overlays, such as `small`, to stack on every recipe.
        dry_run: Print what would be done, write nothing, and return no tables.
        progress: Tell on standard error which run is being made.
    """
    chosen, seeds = choose_tables(tables), _checked_seeds(seeds)
    study = _study(data, out, overlays)
    runs = study.runs_for(chosen.values(), seeds)
    for run in runs:
        run.check()
    for name in chosen:
        reproduced_table(name).check(study.out)
    if dry_run:
        show("\n".join(run.plan() for run in runs))
        return {}

    def report(line: str) -> None:
        if progress:
            print(line, file=sys.stderr, flush=True)

    metrics = available_metrics(METRICS)
    report(f"{counted(len(runs), 'run')}, {sum(run.next_step() == 'skip' for run in runs)} of them finished")
    finish_runs(runs, report)
    for run in runs:
        run.check()  # other processes made some of them
    # The first process to come scores, and the others find its scores.
    with FileLock(study.out / ".lock"):
        report("Scoring")
        rows = dict.fromkeys(row for table in chosen.values() for row in table.rows)
        scored = _score_rows(study, rows, seeds, metrics)
        results = {name: _result(table, scored, study, seeds) for name, table in chosen.items()}
        for name, result in results.items():
            write_table(result, chosen[name], study.out / name)
    report(f"The tables are in {study.out}")
    return results


def _checked_seeds(given: int | Iterable[int]) -> list[int]:
    seeds = list(given) if isinstance(given, Iterable) else [given]
    if not seeds or not all(seed in range(2**32) for seed in seeds if isinstance(seed, int)):
        raise ParacapError(f"The seeds are {quoted(seeds)}. Give one or more, from 0 to {2**32 - 1}.")
    if not all(isinstance(seed, int) for seed in seeds) or len(set(seeds)) < len(seeds):
        raise ParacapError(f"The seeds are {quoted(seeds)}. Give whole numbers, each of them once.")
    return seeds


def _study(data: PathLike | Store, out: PathLike, overlays: PathLike | Iterable[PathLike]) -> Study:
    store = data if isinstance(data, Store) else Store(data)
    store.split("train")
    if len(store.splits.get("test", ())) < 2:
        raise ParacapError(f"{store.path} has fewer than two test images. Prepare it with a test split.")
    folder = Path(out).expanduser().absolute()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir() or Store.is_store(nearest):
        raise ParacapError(f"{nearest} is a file or a store. Name a folder of its own as --out.")
    names = [overlays] if isinstance(overlays, str | os.PathLike) else overlays
    return Study(store, folder, tuple(os.fspath(name) for name in names))


def _score_rows(
    study: Study, rows: Iterable[Row], seeds: Sequence[int], metrics: Sequence[str]
) -> dict[Row, list[RunScores]]:
    runs = {row: [RowRun(study, row.recipe, seed) for seed in seeds] for row in rows}
    files = {run.predictions(row.trigram_penalty): run for row, own in runs.items() for run in own}
    scored = score_files(files, study.store, metrics)
    for path, run in files.items():
        scored[path].scores[GAP] = run.record()[GAP]
    return {row: [scored[run.predictions(row.trigram_penalty)] for run in own] for row, own in runs.items()}


def _result(
    table: PaperTable, every_row: Mapping[Row, list[RunScores]], study: Study, seeds: list[int]
) -> ReproducedTable:
    scored = {row: every_row[row] for row in table.rows}
    official = is_official(study.store.splits)
    rows = summarise_rows(table, scored, official)
    # Where only some runs have METEOR, it is left out, as in the signature of the others.
    common_scores = min((one.scores for own in scored.values() for one in own), key=len)
    notes = [
        f"This is the official Stanford split. Our features are from "
        f"{describe_source(study.store.feature_source)}, and may differ from the paper's."
        if official
        else "These are not the Stanford benchmark's figures: the store is not its official split.",
        f"The references have {common_scores['reference_words']:.1f} words.",
    ]
    if study.overlays:
        notes.append(f"The paper's settings are changed by: {', '.join(study.overlays)}.")
    if "meteor" not in common_scores:
        notes.append("METEOR and the claims on it are left out, since it needs a working Java.")
    return ReproducedTable(
        title=table.title,
        metrics=[key for key in table.metrics if key in common_scores],
        rows=rows,
        claims=evaluate_claims(table, scored),
        seeds=seeds,
        overlays=list(study.overlays),
        official_split=official,
        images=common_scores["images"],
        signature=f"{common_scores['signature']}|resamples:{RESAMPLES}|seed:{BOOTSTRAP_SEED}",
        notes=notes,
    )
