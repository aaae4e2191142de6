"""Building what each run would train, so that a wrong setting is named before the first one starts."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import torch

from paracap.captioning.backends.checkpoint import CheckpointBackend
from paracap.data.readers.formats.paths import existing
from paracap.data.store import Store
from paracap.errors import ParacapError, located
from paracap.models import ParagraphModel
from paracap.models.base import checkpoint as checkpoints
from paracap.reproduction.runs import GAP, RowRun, Study
from paracap.reproduction.settings import as_flags
from paracap.reproduction.table_spec import Row, TableSpec
from paracap.reproduction.trainings import Training
from paracap.text.display import printable, quoted
from paracap.training.checkpoint_loading import StartingCheckpoint, start_from
from paracap.training.command_line import build_parts
from paracap.training.run_loggers import as_list


class _Built(NamedTuple):
    """What a later phase takes from a model."""

    flags: list[str]
    layout: dict[str, Any]


def check_rows(table: TableSpec, study: Study, pending: Sequence[RowRun]) -> None:
    """Only the rows that still need work."""
    unfinished, built = {run.training for run in pending}, dict[Training, _Built]()
    rows = [row for row in table.rows.values() if row.training in unfinished]
    with _working_folder_on_path(), torch.random.fork_rng(devices=[]):
        for row in sorted(rows, key=lambda row: len(row.training.phases)):
            with located(f"{printable(table.path)}: row {quoted(row.label)}"):
                _check_row(row, study, built)


def _check_row(row: Row, study: Study, built: dict[Training, _Built]) -> None:
    decoding = row.captioning.decoding
    for training in row.training.phases:
        is_decoded = decoding and training == row.training
        if training not in built or is_decoded:
            model = _build(training, study, built)
            if is_decoded:
                CheckpointBackend([model]).generator(**decoding)


def _build(training: Training, study: Study, built: dict[Training, _Built]) -> ParagraphModel:
    start, flags = training.start, RowRun(study, training, seed=0).setting_flags()
    if isinstance(start, Training):  # its checkpoint, which would give the defaults, is yet to be written
        flags = [*built[start].flags, *flags]
    parts = build_parts(["fit", *flags, *(["--init_from", str(start)] if isinstance(start, Path) else [])])
    for reward in as_list(parts.reward):
        reward.check(parts.self_critical.samples)
    if parts.word_vectors:
        existing(parts.word_vectors)
    model, architecture = parts.model, checkpoints.class_path(type(parts.model))
    _check_validation(model, parts.monitor.removeprefix("val/"), study.store, bool(parts.reward))
    layout = {"the model": architecture} | {key: list(one.shape) for key, one in model.state_dict().items()}
    if isinstance(start, Path):
        start_from(model, study.store, StartingCheckpoint().take(start), start)
    elif start:
        for key in layout | (earlier := built[start].layout):
            if layout.get(key) != earlier.get(key):
                raise ParacapError(
                    f"It cannot take the weights of its start, in which {key} is {earlier.get(key)}, "
                    f"not {layout.get(key)}. Give both the same model and sizes."
                )
    arguments = {key: list(one) if isinstance(one, tuple) else one for key, one in model.hparams.items()}
    settings = {
        "model": {"class_path": architecture, "init_args": arguments},
        "decoding": asdict(parts.decoding),
    }
    built[training] = _Built(as_flags(settings), layout)
    return model


def _check_validation(model: ParagraphModel, monitor: str, store: Store, has_reward: bool) -> None:
    model.evaluation.prepare(store, "val")
    if (
        (ids := store.splits.get("val", [])[:2])
        and monitor not in ("cider", GAP)
        and not monitor.startswith(("loss", "reward") if has_reward else "loss")
    ):
        texts, scores = [store.paragraphs(image)[0].text for image in ids], model.evaluation.scores
        scores.update(ids, texts, [[text] for text in texts])
        if monitor not in (keys := scores.compute()):
            raise ParacapError(
                f"monitor is {quoted(monitor)}, but validation scores {', '.join(keys)}. "
                "Choose one of them, or add its metric to model.metrics."
            )


@contextmanager
def _working_folder_on_path() -> Iterator[None]:
    """As it is for the `python -m paracap` that trains."""
    sys.path.insert(0, "")
    try:
        yield
    finally:
        sys.path.remove("")
