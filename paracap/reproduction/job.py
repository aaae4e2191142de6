"""`paracap.reproduce`: plan the runs, finish them, score them and write the tables."""

import os
import sys
from collections.abc import Collection, Iterable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock

from paracap.data.feature_source import describe_source
from paracap.data.readers.formats.paths import PathLike, Paths
from paracap.data.readers.true_objects import Synonyms
from paracap.data.store import Store
from paracap.errors import ParacapError, located
from paracap.metrics.bootstrap import RESAMPLES
from paracap.metrics.selection import Metrics
from paracap.metrics.verdict import MIN_GAP
from paracap.reproduction.aggregation import evaluate_claims, summarise_rows
from paracap.reproduction.execution import finish_runs
from paracap.reproduction.official_split import is_official
from paracap.reproduction.preflight import check_rows
from paracap.reproduction.runs import GAP, Study
from paracap.reproduction.score_cache import BOOTSTRAP_SEED, RunScores
from paracap.reproduction.scoring import Scoring
from paracap.reproduction.settings import check_layer
from paracap.reproduction.table_files import PAPERS, find_tables, shipped_tables
from paracap.reproduction.table_reader import read_table
from paracap.reproduction.table_spec import Row, TableSpec
from paracap.reproduction.tables import ReproducedTable, check_place, write_table
from paracap.text.display import counted, printable, quoted, show
from paracap.training.recipes import shipped_recipes


def reproduce(
    *tables: PathLike,
    data: PathLike | Store,
    out: PathLike,
    seeds: int | Iterable[int] = (0,),
    overlays: PathLike | Iterable[PathLike] = (),
    split: str = "test",
    metrics: Metrics | None = None,
    true_objects: Paths | Mapping[Any, Any] | None = None,
    synonyms: Synonyms | None = None,
    images: Paths | None = None,
    encoder: PathLike | None = None,
    subset: bool = False,
    dry_run: bool = False,
    progress: bool = True,
) -> dict[str, ReproducedTable]:
    """Train what `out` still lacks for some tables, and return each by its name, which is its file's stem.

    Args:
        tables: YAML files, names such as `bypass-table3` and `cae-lstm-fig5`, or `all` for the papers' six.
        data: The store.
        out: The folder for the runs and the tables. Several processes may share it.
        seeds: Every row is trained with each of these.
        overlays: Experiment files or shipped overlays, such as `small`, to stack on every recipe.
        split: `test`, or `val` for choosing among rows.
        metrics: Further ones for every table, as `score` takes them.
        true_objects, synonyms: As for `score`. They add `chair`.
        images, encoder: As for `score`. They add `image_text`.
        subset: A further metric skips the images whose true objects or photos are missing.
        dry_run: Print what would be done, write nothing, and return no tables.
        progress: Report on standard error which run is being made.
    """
    chosen = {name: read_table(path) for name, path in find_tables(tables).items()}
    seeds, study = _checked_seeds(seeds), _study(data, out, overlays, split)
    stems = {name: study.out / (name if split == "test" else f"{name}-{split}") for name in chosen}
    runs = study.runs_for(_rows_to_make(chosen.values()), seeds)
    for run in runs:
        run.check()
    for stem in stems.values():
        check_place(stem)
    options: dict[str, Any] = {"metrics": metrics, "true_objects": true_objects, "synonyms": synonyms}
    options |= {"images": images, "encoder": encoder, "subset": subset or None}
    scorings = _scorings(chosen, study, {key: one for key, one in options.items() if one is not None})
    pending = [run for run in runs if run.next_step() != "skip"]
    for table in chosen.values():
        if not _is_papers(table) or {*study.overlays} - {*shipped_recipes()}:
            check_rows(table, study, pending)
    if dry_run:
        show("\n".join(run.plan() for run in runs))
        return {}

    def report(line: str) -> None:
        if progress:
            print(line, file=sys.stderr, flush=True)

    report(f"{counted(len(runs), 'run')}, {len(runs) - len(pending)} of them finished")
    finish_runs(runs, report)
    for run in runs:
        run.check()  # other processes made some of them
    study.out.mkdir(parents=True, exist_ok=True)
    # The first process to come scores, and the others find its scores.
    with FileLock(study.out / ".lock"):
        report("Scoring")
        results = {}
        for name, table in chosen.items():
            scored = scorings[name].score(table, seeds)
            results[name] = _result(table, scorings[name], scored, seeds)
            write_table(results[name], table.figure, stems[name])
    report(f"The tables are in {study.out}")
    return results


def _is_papers(table: TableSpec) -> bool:
    return table.path.stem in PAPERS and table.path == shipped_tables()[table.path.stem]


def _rows_to_make(tables: Collection[TableSpec]) -> list[Row]:
    rows = [row for table in tables for row in table.rows.values()]
    if any(map(_is_papers, tables)):
        # A run is captioned for all six at once, so that its checkpoint may then be removed.
        trainings = {one for row in rows for one in row.training.phases}
        papers = (read_table(path) for path in find_tables(PAPERS).values())
        rows += [row for table in papers for row in table.rows.values() if row.training in trainings]
    return rows


def _scorings(tables: Mapping[str, TableSpec], study: Study, given: Mapping[str, Any]) -> dict[str, Scoring]:
    """Tables that ask for the same share their metrics, and so their encoded photos."""
    made: dict[str, Scoring] = {}
    for table in tables.values():
        if (asked := repr(table.scoring)) not in made:
            with located(f"{printable(table.path)}: scoring") if table.scoring else nullcontext():
                made[asked] = Scoring(study, table.scoring, given)
        made[asked].check(table)
    return {name: made[repr(table.scoring)] for name, table in tables.items()}


def _checked_seeds(given: int | Iterable[int]) -> list[int]:
    seeds = list(given) if isinstance(given, Iterable) else [given]
    valid = {seed for seed in seeds if isinstance(seed, int) and 0 <= seed < 2**32}
    if not seeds or len(valid) < len(seeds):
        raise ParacapError(
            f"The seeds are {quoted(seeds)}. "
            f"Give one or more whole numbers from 0 to {2**32 - 1}, each of them once."
        )
    return seeds


def _study(
    data: PathLike | Store, out: PathLike, overlays: PathLike | Iterable[PathLike], split: str
) -> Study:
    store = Store.of(data)
    store.split("train")
    if split not in ("test", "val"):
        raise ParacapError(f"The split is {quoted(split)}. Choose test or val.")
    if len(store.splits.get(split, ())) < 2:
        raise ParacapError(
            f"{store.path} has fewer than two {split} images. Prepare it with a {split} split."
        )
    folder = Path(out).expanduser().absolute()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir() or Store.is_store(nearest):
        raise ParacapError(f"{nearest} is a file or a store. Name a folder of its own as --out.")
    given = [overlays] if isinstance(overlays, str | os.PathLike) else overlays
    names = tuple(os.fspath(name) for name in given)
    for name in names:
        check_layer(name, for_all_rows=True)
    return Study(store, folder, names, split)


def _result(
    table: TableSpec, scoring: Scoring, scored: Mapping[str, list[RunScores]], seeds: list[int]
) -> ReproducedTable:
    study, first = scoring.study, next(iter(scored.values()))[0].scores
    official = is_official(study.store.splits) and study.split == "test"
    notes = [f"Note: {note}" for note in table.notes] + scoring.notes
    if table.benchmark and official:
        source = describe_source(study.store.feature_source)
        notes.append(
            f"This is the official Stanford split. Our features are from {source}, "
            "and may differ from the paper's."
        )
    elif table.benchmark:
        cause = "the store is not its official split" if study.split == "test" else "they are for validation"
        notes.append(f"These are not the Stanford benchmark's figures: {cause}.")
    blind = [label for label in table.rows if any(one.scores[GAP] < MIN_GAP for one in scored[label])]
    if blind:
        notes.append(f"These rows ignore the image, so their verdicts say little: {', '.join(blind)}.")
    notes.append(f"The references have {first['reference_words']:.1f} words.")
    if study.overlays:
        owner = "paper's" if table.benchmark else "table's"
        notes.append(f"The {owner} settings are changed by: {', '.join(study.overlays)}.")
    with_published = official if table.benchmark else study.split == "test"
    return ReproducedTable(
        title=table.title,
        metrics=[key for key in scoring.columns(table) if key in first],
        rows=summarise_rows(table, scored, scoring.keys, with_published, scoring.lower_is_better),
        claims=evaluate_claims(table, scored, scoring.lower_is_better),
        seeds=seeds,
        overlays=list(study.overlays),
        benchmark=table.benchmark,
        official_split=official,
        split=study.split,
        images=first["images"],
        signature=f"{first['signature']}|resamples:{RESAMPLES}|seed:{BOOTSTRAP_SEED}",
        notes=notes,
    )
