"""Making a Trainer for a phase, and asking one which process this is."""

import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from paracap.allocator import release_freed_memory
from paracap.errors import ParacapError

_PLACEMENT = ("accelerator", "strategy", "devices", "num_nodes", "plugins")


class ValidateLastEpoch(Callback):
    """Where `check_val_every_n_epoch` skips it, `best.ckpt` could never have a phase's last weights."""

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, *_: Any, **__: Any) -> None:
        # Not at the epoch's start, which a run that is resumed within the epoch does not pass.
        if trainer.check_val_every_n_epoch and trainer.current_epoch + 1 == trainer.max_epochs:
            trainer.check_val_every_n_epoch = 1


class ReleaseFreedMemory(Callback):
    """Validation's tensors are larger than training's, so they would pile up on top of what was kept."""

    def on_validation_batch_start(self, *_: Any, **__: Any) -> None:
        release_freed_memory()


@contextmanager
def refusals_explained(*others: type[Exception]) -> Iterator[None]:
    kinds: tuple[type[Exception], ...] = (MisconfigurationException, *others)
    try:
        yield
    except kinds as error:
        raise ParacapError(f"The trainer settings are refused: {error}") from error


def make_trainer(options: Mapping[str, Any]) -> Trainer:
    with refusals_explained(ValueError):
        return Trainer(**options)


def require_an_end(options: Mapping[str, Any]) -> None:
    """Lightning would take 1,000 epochs."""
    is_limited = options["max_steps"] != -1 or options["max_time"] or options["fast_dev_run"]
    if options["max_epochs"] is None and not is_limited:
        raise ParacapError(
            "Nothing says how long to train. Set --trainer.max_epochs, or name a recipe with -c."
        )


def is_first_process(options: Mapping[str, Any]) -> bool:
    """Only a Trainer knows every launcher's variables, and the run's own needs the first process's folder."""
    placement = deepcopy({name: options[name] for name in _PLACEMENT})  # a strategy serves one Trainer
    disabled = logging.root.manager.disable
    logging.disable(logging.INFO)
    try:
        with warnings.catch_warnings(action="ignore"):
            return make_trainer(placement | {"logger": False}).is_global_zero
    finally:
        logging.disable(disabled)
