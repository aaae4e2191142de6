"""Reading a table's file. docs/reference/tables.md describes its keys."""

import math
from collections.abc import Collection, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from jsonargparse import ArgumentError, ArgumentParser

from paracap.data.readers.formats.paths import existing
from paracap.decoding import Decoding
from paracap.errors import ParacapError, located
from paracap.reproduction.settings import Layer, check_layer
from paracap.reproduction.table_spec import Captioning, Claim, Row, TableSpec
from paracap.reproduction.trainings import Training, plan_training
from paracap.text.display import listed, printable, quoted
from paracap.training.arguments import plain_message
from paracap.training.recipes import find_recipe, read_yaml
from paracap.training.run_loggers import as_list

COLUMNS = ("cider", "meteor", "bleu1", "bleu4")
VERBS = ("beats", "scores_above", "scores_below", "repeats_less_than")
SCORING = ("metrics", "true_objects", "synonyms", "images", "encoder", "subset")
_TABLE_KEYS = (
    *("title", "columns", "overlays", "settings", "scoring"),
    *("rows", "claims", "notes", "benchmark", "figure"),
)
_ROW_KEYS = (
    *("recipe", "start", "overlays", "settings", "decoding", "checkpoint"),
    *("predictions", "published", "note"),
)


def read_table(path: Path) -> TableSpec:
    contents, folder = read_yaml(path), path.absolute().parent
    with located(printable(path)):
        if not (isinstance(contents, dict) and contents.get("rows")):
            raise ParacapError('There are no rows. A table has lines such as "rows: {Bypass: bypass_xe}".')
        table = _section(contents, "A table", _TABLE_KEYS)
        entries, annotations, files = {}, {}, {}
        for given, entry in _section(table["rows"], "rows").items():
            with located(f"row {quoted(label := _text(given, 'The label'))}"):
                entry = {"recipe": entry} if isinstance(entry, str) else entry or {}
                entries[label] = _section(entry, "A row", _ROW_KEYS)
                annotations[label] = _annotations(entries[label])
                if "predictions" in entries[label]:
                    files[label] = _predictions(entries.pop(label), folder)
        trained = {label: entry for label, entry in entries.items() if entry.keys() - {"published", "note"}}
        rows = _plan_rows(trained, _layers(table, folder), folder)
        columns = _names(table.get("columns", COLUMNS), "columns")
        figure = _choice(table, "figure", ("by_position", "gains"))
        if len(rows) + len(files) < (2 if figure == "gains" else 1):
            raise ParacapError(
                "Too few rows have a recipe or predictions. A table needs one, and a figure of gains two."
            )
        if figure == "by_position" and not any(key.startswith("sentence_") for key in columns):
            raise ParacapError("The figure by_position needs a column such as sentence_cider. Add one.")
        claims = []
        for number, claim in enumerate(as_list(table.get("claims")), start=1):
            with located(f"claim {number}"):
                claims.append(_claim(claim, [*rows, *files], columns))
        return TableSpec(
            path=path,
            title=_text(table.get("title", path.stem), "The title"),
            columns=columns,
            rows=rows,
            files=files,
            annotations=annotations,
            claims=claims,
            notes=[_text(note, "The note") for note in as_list(table.get("notes"))],
            scoring=_scoring(table.get("scoring", {}), folder),
            benchmark=_choice(table, "benchmark", ("stanford",)),
            figure=figure,
        )


def _plan_rows(entries: Mapping[str, Any], layers: list[Layer], folder: Path) -> dict[str, Row]:
    """Each row is planned after the row that it starts from."""
    starts = {label: entries.keys() & {str(entry.get("start"))} for label, entry in entries.items()}
    try:
        order = list(TopologicalSorter(starts).static_order())
    except CycleError as error:
        circle = listed(error.args[1][1:])
        raise ParacapError(f"The starts of {circle} go in a circle. Give one of them none.") from None
    rows: dict[str, Row] = {}
    for label in order:
        entry = entries[label]
        with located(f"row {quoted(label)}"):
            start, own = entry.get("start"), _layers(entry, folder)
            if str(start) in rows:
                start = rows[str(start)].training
            elif start is not None:
                file = _start_file(start, entries, folder)
                start = Path(file).absolute() if file.endswith(".ckpt") else plan_training(file, layers)
            if "recipe" in entry:
                training = plan_training(_file(entry["recipe"], folder), layers, own, start)
            elif isinstance(start, Training) and own:
                training = plan_training(start.recipe, layers, [*start.row_layers, *own], start)
            else:
                raise ParacapError("It has no recipe. Give one, or a row as its start and what changes.")
            rows[label] = Row(training, _captioning(entry))
    return {label: rows[label] for label in entries}


def _predictions(entry: Mapping[str, Any], folder: Path) -> Path:
    if others := entry.keys() - {"predictions", "published", "note"}:
        raise ParacapError(
            f"It has predictions, so nothing is trained or decoded. Leave out {listed(others)}."
        )
    return existing(_beside(entry["predictions"], folder))


def _start_file(start: Any, labels: Collection[str], folder: Path) -> str:
    try:
        return _file(start, folder)
    except ParacapError:
        raise ParacapError(
            f"The start {quoted(start, 200)} is no recipe, checkpoint or row. "
            f"The rows with a recipe are {listed(labels, 12)}."
        ) from None


def _layers(entry: Mapping[str, Any], folder: Path) -> list[Layer]:
    layers: list[Layer] = [_file(name, folder) for name in as_list(entry.get("overlays"))]
    if settings := entry.get("settings"):
        layers.append(_section(settings, "settings"))
    for layer in layers:
        check_layer(layer)
    return layers


def _captioning(entry: Mapping[str, Any]) -> Captioning:
    given = _section(entry.get("decoding", {}), "decoding")
    # Numbers as `--decoding.*` reads them: YAML takes inf and 1e-1 for text.
    options = {key: ".inf" if value == "inf" else value for key, value in given.items() if key != "prompt"}
    parser = ArgumentParser(exit_on_error=False)
    parser.add_class_arguments(Decoding)
    try:
        parsed = parser.parse_object({str(key): value for key, value in options.items()})
    except ArgumentError as error:
        raise ParacapError(f"decoding: {plain_message(error).removesuffix(' (see --help)')}") from error
    decoding = {key: parsed[key] if key in options else _text(given[key], "The prompt") for key in given}
    return Captioning(decoding, _choice(entry, "checkpoint", ("best", "last")) or "best")


def _annotations(entry: Mapping[str, Any]) -> dict[str, Any]:
    published = _section(entry.get("published") or {}, "published")
    if not (published or entry.keys() - {"published", "note"}):
        raise ParacapError("It names nothing to train. Give it a recipe, predictions or published scores.")
    for key, value in published.items():
        if type(value) not in (int, float) or not math.isfinite(value):
            raise ParacapError(f"The published {printable(key)} is {quoted(value)}. Give a number, as 26.04.")
    return {"published": published, "note": "note" in entry and _text(entry["note"], "The note")}


def _claim(entry: Any, rows: Collection[str], columns: Sequence[str]) -> Claim:
    claim = _section(entry, "A claim", ("row", *VERBS, "metrics"))
    verbs = [verb for verb in VERBS if verb in claim]
    if len(verbs) != 1 or "row" not in claim:
        raise ParacapError(f"It needs a row and one of {', '.join(VERBS)}, as in {{row: A, beats: B}}.")
    labels = [_text(claim[key], "The label") for key in ("row", *verbs)]
    for label in labels:
        if label not in rows:
            raise ParacapError(
                f"{quoted(label)} is no row with a recipe or predictions. Those are {listed(rows, 12)}."
            )
    if labels[0] == labels[1]:
        raise ParacapError(f"It compares {quoted(labels[0])} with itself. Name another row.")
    metrics = _names(claim.get("metrics", columns), "metrics")
    return Claim(labels[0], verbs[0].replace("_", " "), labels[1], metrics)


def _scoring(section: Any, folder: Path) -> dict[str, Any]:
    options = _section(section, "scoring", SCORING)
    if not isinstance(options.get("subset", False), bool):
        raise ParacapError(f"subset is {quoted(options['subset'])}. Choose true or false.")
    for key in options.keys() - {"metrics", "subset"}:
        found = [_beside(name, folder) for name in as_list(options[key])]
        options[key] = found if key in ("true_objects", "images") else _beside(options[key], folder)
    return options


def _beside(name: Any, folder: Path) -> str:
    path = folder / Path(_text(name, "The name")).expanduser()
    return str(path) if path.exists() else name


def _file(name: Any, folder: Path) -> str:
    """Beside the table, or else as `fit -c` finds it."""
    file = _beside(name, folder)
    file = name if Path(file).is_dir() else file  # a run's folder may be named after its recipe
    find_recipe(file)
    return file


def _section(value: Any, name: str, keys: Sequence[str] | None = None) -> dict[Any, Any]:
    """Without its keys that are left empty, if it has fixed ones."""
    if not isinstance(value, dict):
        raise ParacapError(f'{name} is {quoted(value)}. Write it as "name: value", a line for each.')
    if keys is None:
        return value
    if unknown := [key for key in value if key not in keys]:
        raise ParacapError(f"{name} has no key {quoted(unknown[0])}. Its keys are {', '.join(keys)}.")
    return {key: one for key, one in value.items() if one is not None}


def _choice(section: Mapping[str, Any], key: str, choices: Sequence[str]) -> str | None:
    if key in section and section[key] not in choices:
        raise ParacapError(f"{key} is {quoted(section[key])}. Choose {' or '.join(choices)}.")
    return section.get(key)


def _names(value: Any, key: str) -> list[str]:
    names = [name.strip() for one in as_list(value) for name in _text(one, f"Among {key},").split(",")]
    if not names:
        raise ParacapError(f"{key} is empty. Name a score such as cider, or leave the key out.")
    return list(dict.fromkeys(names))


def _text(value: Any, name: str) -> str:
    if not (isinstance(value, str) and value.strip()):
        raise ParacapError(f"{name} {quoted(value)} is not text to YAML. Write it in quotes.")
    return value.strip()
