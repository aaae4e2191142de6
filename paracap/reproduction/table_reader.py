"""Reading a table's file. docs/reproducing.md describes its keys."""

import math
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from jsonargparse import ArgumentError, ArgumentParser

from paracap.decoding import Decoding
from paracap.errors import ParacapError, located
from paracap.reproduction.settings import Layer, check_layer
from paracap.reproduction.table_spec import Captioning, Claim, Row, TableSpec
from paracap.reproduction.trainings import Training, plan_training
from paracap.text.display import listed, printable, quoted
from paracap.training.arguments import plain_message
from paracap.training.recipes import find_recipe, read_yaml

COLUMNS = ("cider", "meteor", "bleu1", "bleu4")
VERBS = ("beats", "scores_above", "scores_below", "repeats_less_than")
SCORING = ("metrics", "true_objects", "synonyms", "images", "encoder", "subset")
_TABLE_KEYS = (
    *("title", "columns", "overlays", "settings", "scoring"),
    *("rows", "claims", "notes", "benchmark", "figure"),
)
_TRAINING_KEYS = ("recipe", "start", "overlays", "settings")
_ROW_KEYS = (*_TRAINING_KEYS, "decoding", "checkpoint", "published", "note")


def read_table(path: Path) -> TableSpec:
    contents = read_yaml(path)
    with located(printable(path)):
        if not (isinstance(contents, dict) and contents.get("rows")):
            raise ParacapError('There are no rows. A table has lines such as "rows: {Bypass: bypass_xe}".')
        table, folder = _section(contents, "A table", _TABLE_KEYS), path.absolute().parent
        entries = {
            _text(label, "The label"): _row_entry(label, entry)
            for label, entry in _section(table["rows"], "rows").items()
        }
        planner = _Planner(entries, _layers(table, folder), folder)
        rows, published, row_notes = {}, {}, {}
        for label, entry in entries.items():
            training = planner.training(label) if entry.keys() - {"published", "note"} else None
            with located(f"row {quoted(label)}"):
                if training:
                    rows[label] = Row(label, training, _captioning(entry))
                elif not entry.get("published"):
                    raise ParacapError("It names nothing to train. Give it a recipe, or published scores.")
                if entry.get("published"):
                    published[label] = _published(entry["published"])
                if "note" in entry:
                    row_notes[label] = _text(entry["note"], "The note")
        figure = _choice(table, "figure", ("by_position", "gains"))
        if len(rows) < (2 if figure == "gains" else 1):
            raise ParacapError("Too few rows have a recipe. A table needs one, and a figure of gains two.")
        columns, claims = _names(table.get("columns", COLUMNS), "columns"), []
        for number, claim in enumerate(_list(table.get("claims", [])), start=1):
            with located(f"claim {number}"):
                claims.append(_claim(claim, rows, columns))
        return TableSpec(
            path=path,
            title=_text(table.get("title", path.stem), "The title"),
            columns=columns,
            labels=list(entries),
            rows=rows,
            published=published,
            row_notes=row_notes,
            claims=claims,
            notes=[_text(note, "The note") for note in _list(table.get("notes", []))],
            scoring=_scoring(table.get("scoring", {}), folder),
            benchmark=_choice(table, "benchmark", ("stanford",)),
            figure=figure,
        )


class _Planner:
    """Plans each row's training after that of the row which it starts from."""

    def __init__(self, entries: Mapping[str, dict[str, Any]], layers: list[Layer], folder: Path) -> None:
        self.entries, self.layers, self.folder = entries, layers, folder
        self.planned: dict[str, Training] = {}

    def training(self, label: str, waiting: Sequence[str] = ()) -> Training:
        if label in waiting:
            raise ParacapError(f"The starts of {listed(waiting)} go in a circle. Give one of them none.")
        if label not in self.planned:
            entry = self.entries[label]
            start: Any = entry.get("start")
            of_row = self.training(start, [*waiting, label]) if str(start) in self.entries else None
            with located(f"row {quoted(label)}"):
                self.planned[label] = self._plan(entry, of_row or self._other_start(start))
        return self.planned[label]

    def _plan(self, entry: Mapping[str, Any], start: Training | Path | None) -> Training:
        own = _layers(entry, self.folder)
        if "recipe" in entry:
            return plan_training(_file(entry["recipe"], self.folder), self.layers, own, start)
        if not (isinstance(start, Training) and own):
            raise ParacapError(
                "It has no recipe. Give one, or a row as its start and what changes from that."
            )
        return plan_training(start.recipe, self.layers, [*start.row_layers, *own], start)

    def _other_start(self, start: Any) -> Training | Path | None:
        if start is None:
            return None
        try:
            file = _file(start, self.folder)
        except ParacapError:
            raise ParacapError(
                f"The start {quoted(start, 200)} is no recipe, checkpoint or row. "
                f"The rows are {listed(self.entries, 12)}."
            ) from None
        return Path(file).absolute() if file.endswith(".ckpt") else plan_training(file, self.layers)


def _row_entry(label: str, entry: Any) -> dict[str, Any]:
    with located(f"row {quoted(label)}"):
        return _section({"recipe": entry} if isinstance(entry, str) else entry or {}, "A row", _ROW_KEYS)


def _layers(entry: Mapping[str, Any], folder: Path) -> list[Layer]:
    layers: list[Layer] = [_file(name, folder) for name in _list(entry.get("overlays", []))]
    if settings := entry.get("settings"):
        _section(settings, "settings")
        layers.append(settings)  # with its empty values, which unset
    for layer in layers:
        check_layer(layer)
    return layers


def _captioning(entry: Mapping[str, Any]) -> Captioning:
    given = entry.get("decoding", {})
    _section(given, "decoding")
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


def _published(scores: Any) -> dict[str, float]:
    scores = _section(scores, "published")
    for key, value in scores.items():
        if type(value) not in (int, float) or not math.isfinite(value):
            raise ParacapError(f"The published {printable(key)} is {quoted(value)}. Give a number, as 26.04.")
    return scores


def _claim(entry: Any, rows: Collection[str], columns: Sequence[str]) -> Claim:
    claim = _section(entry, "A claim", ("row", *VERBS, "metrics"))
    verbs = [verb for verb in VERBS if verb in claim]
    if len(verbs) != 1 or "row" not in claim:
        raise ParacapError(f"It needs a row and one of {', '.join(VERBS)}, as in {{row: A, beats: B}}.")
    labels = [_text(claim[key], "The label") for key in ("row", *verbs)]
    for label in labels:
        if label not in rows:
            raise ParacapError(f"{quoted(label)} is no row with a recipe. Those are {listed(rows, 12)}.")
    if labels[0] == labels[1]:
        raise ParacapError(f"It sets {quoted(labels[0])} against itself. Name another row.")
    metrics = _names(claim.get("metrics", columns), "metrics")
    return Claim(labels[0], verbs[0].replace("_", " "), labels[1], metrics)


def _scoring(section: Any, folder: Path) -> dict[str, Any]:
    options = _section(section, "scoring", SCORING)
    if not isinstance(options.get("subset", False), bool):
        raise ParacapError(f"subset is {quoted(options['subset'])}. Choose true or false.")
    for key in options.keys() - {"metrics", "subset"}:
        found = [_beside(name, folder) for name in _list(options[key])]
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


def _list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _names(value: Any, key: str) -> list[str]:
    names = [name.strip() for one in _list(value) for name in _text(one, f"Among {key},").split(",")]
    if not names:
        raise ParacapError(f"{key} is empty. Name a score such as cider, or leave the key out.")
    return list(dict.fromkeys(names))


def _text(value: Any, name: str) -> str:
    if not (isinstance(value, str) and value.strip()):
        raise ParacapError(f"{name} {quoted(value)} is not text to YAML. Write it in quotes.")
    return value.strip()
