"""`validate`, `test` and `predict`: one pass of a checkpoint over a split."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from jsonargparse import Namespace
from pytorch_lightning import Trainer
from pytorch_lightning.plugins.environments import SLURMEnvironment

from paracap.errors import ParacapError
from paracap.models.base.gradients import from_every_process
from paracap.outputs import METRICS_LOG, PREDICTIONS
from paracap.training.checkpoint_loading import StartingCheckpoint, start_from
from paracap.training.loggers import MetricsFile
from paracap.training.trainers import make_trainer, refusals_explained


class Predictions(NamedTuple):
    paragraphs: dict[str, str]  # by image id, in the split's order
    out: Path | None


def evaluate(
    command: str, settings: Namespace, instantiate: Callable[[], Namespace], start: StartingCheckpoint
) -> dict[str, float] | Predictions | None:
    """Only the first process gets predictions."""
    if not settings.ckpt_path or settings.init_from:
        raise ParacapError(f"`{command}` needs a trained model. Name it with --ckpt_path.")
    path = Path(settings.ckpt_path)
    checkpoint, parts = start.take(path), instantiate()
    start_from(parts.model, parts.data.store, checkpoint, path)
    options = dict(parts.trainer)
    if options["logger"] in (None, True):
        options["logger"] = False
        if parts.out and command != "predict":
            options["logger"] = MetricsFile(METRICS_LOG.check(Path(parts.out, "metrics.csv")).parent, command)
    trainer = make_trainer(options)
    arguments = {"model": parts.model, "datamodule": parts.data}
    if SLURMEnvironment.detect() and any(Path(trainer.default_root_dir).glob("hpc_ckpt_*")):
        # Lightning would silently take that one.
        arguments |= {"ckpt_path": path.expanduser(), "weights_only": True}
    with refusals_explained():
        if command == "predict":
            return _predict(trainer, arguments, parts.out)
        return dict(getattr(trainer, command)(**arguments, verbose=settings.verbose)[0])


def _predict(trainer: Trainer, arguments: dict[str, Any], out: str | None) -> Predictions | None:
    data = arguments["datamodule"]
    order, file = data.store.split(data.predict_split), PREDICTIONS.check(out) if out else None
    shares = from_every_process(trainer, trainer.predict(**arguments, return_predictions=True))
    texts = {image: text for share in shares for batch in share for image, text in batch.items()}
    paragraphs = {image: texts[image] for image in order if image in texts}
    return Predictions(paragraphs, file) if trainer.is_global_zero else None
