"""Building what each run would train, so that a wrong setting is named before the first one starts."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch

from paracap.captioning.backends.checkpoint import CheckpointBackend
from paracap.data.readers.formats.paths import existing
from paracap.data.store import Store
from paracap.errors import ParacapError, located
from paracap.models import ParagraphModel
from paracap.models.base import checkpoint as checkpoints
from paracap.reproduction.runs import GAP, RowRun, Study
from paracap.reproduction.settings import as_flags
from paracap.reproduction.table_spec import TableSpec
from paracap.reproduction.trainings import Training
from paracap.text.display import printable, quoted
from paracap.training.checkpoint_loading import start_from
from paracap.training.command_line import build_parts
from paracap.training.run_loggers import as_list


def check_rows(table: TableSpec, study: Study, pending: Sequence[RowRun]) -> None:
    """Only the rows that still need work, and each after the row that it starts from."""
    unfinished = {run.training for run in pending}
    rows = {label: row for label, row in table.rows.items() if row.training in unfinished}
    sys.path.insert(0, "")  # as for the `python -m paracap` that trains
    try:
        for label in sorted(rows, key=lambda label: len(rows[label].training.phases)):
            with located(f"{printable(table.path)}: row {quoted(label)}"), torch.random.fork_rng(devices=[]):
                model = _build(rows[label].training, study)
                if decoding := rows[label].captioning.decoding:
                    CheckpointBackend([model]).generator(**decoding)
    finally:
        sys.path.remove("")


def _build(training: Training, study: Study) -> ParagraphModel:
    start, flags = training.start, RowRun(study, training, seed=0).setting_flags()
    if isinstance(start, Training):  # its checkpoint, which would give the defaults, is yet to be written
        earlier = _build(start, study)
        flags = [*_as_defaults(earlier), *flags]
    parts = build_parts(["fit", *flags, *(["--init_from", str(start)] if isinstance(start, Path) else [])])
    for reward in as_list(parts.reward):
        reward.check(parts.self_critical.samples)
    if parts.word_vectors:
        existing(parts.word_vectors)
    _check_validation(parts.model, parts.monitor.removeprefix("val/"), study.store, bool(parts.reward))
    if isinstance(start, Path):
        start_from(parts.model, study.store, checkpoints.read(start), start)
    elif start:
        _check_shapes(earlier, parts.model)
    return parts.model


def _as_defaults(model: ParagraphModel) -> list[str]:
    arguments = {key: list(one) if isinstance(one, tuple) else one for key, one in model.hparams.items()}
    spec = {"class_path": checkpoints.class_path(type(model)), "init_args": arguments}
    return as_flags({"model": spec, "decoding": asdict(model.decoding)})


def _check_shapes(*models: ParagraphModel) -> None:
    earlier, later = (
        {"the model": checkpoints.class_path(type(model))}
        | {key: str(list(weight.shape)) for key, weight in model.state_dict().items()}
        for model in models
    )
    for key in later | earlier:
        if later.get(key) != earlier.get(key):
            raise ParacapError(
                f"It cannot take the weights of its start, in which {key} is {earlier.get(key)}, "
                f"not {later.get(key)}. Give both the same model and sizes."
            )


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
