"""What the latest validation showed: kept in checkpoints, and reported at the end if the model has failed."""

import logging
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer

from paracap.data.datamodule import store_of
from paracap.evaluation.score import score
from paracap.metrics.verdict import ADVICE, failures
from paracap.models.base.validation import validation_scores

log = logging.getLogger(__name__)


class ValidationSummary(Callback):
    """The first process judges by its own share of the paragraphs."""

    def __init__(self) -> None:
        self.failures: list[str] = []
        self._paragraphs: list[str] = []
        self._signature: str | None = None

    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *_: Any, **__: Any
    ) -> None:
        self._paragraphs += outputs["paragraphs"]

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        paragraphs, self._paragraphs = self._paragraphs, []
        scores = validation_scores(trainer)  # a barebones Trainer logs none
        if trainer.sanity_checking or not (trainer.is_global_zero and scores):
            return
        if scores["images"] < 2:  # It has neither a decoy nor a CIDEr.
            return
        self.failures = failures(scores["grounding_gap"], paragraphs)
        store = store_of(trainer)
        # A model card would claim these scores for the whole split, and for the model's own decoding.
        if scores["images"] < len(store.split("val")) or pl_module.decoding.in_training != pl_module.decoding:
            return
        if self._signature is None:  # It describes the references and the scorer, whatever the predictions.
            texts = {image: store.paragraphs(image)[0].text for image in store.split("val")}
            self._signature = score(texts, store, "cider", split="val")["signature"]
        pl_module.validation = {"split": "val", "scores": scores, "signature": self._signature}

    def on_train_batch_start(self, trainer: Trainer, pl_module: Any, *_: Any, **__: Any) -> None:
        pl_module.validation = None  # it was of earlier weights

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.failures:
            log.warning(
                "Warning: this model has not learnt to describe images. %s\n%s",
                " ".join(self.failures),
                ADVICE,
            )
