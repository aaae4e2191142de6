"""A validation or test epoch: the losses, the grounding gap and the scores of the written paragraphs."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import torch
from pytorch_lightning import Trainer

from paracap.data.batch import Batch, Paragraphs
from paracap.data.dataset import SplitBatches
from paracap.data.frequencies import training_objects
from paracap.data.sampler import BucketBatchSampler
from paracap.data.store import Store
from paracap.metrics.base import ScoredImages
from paracap.metrics.selection import Metrics, metric_list
from paracap.metrics.torchmetrics import ParagraphScores
from paracap.models.base.architecture import Architecture
from paracap.models.base.objective import Objective, weighted_sum

_COUNTS = ("decoy", "tokens", "images")  # sums that are not logged


def texts_of(model: Architecture, paragraphs: Paragraphs) -> list[str]:
    return list(map(model.tokenizer.join, model.detokenize(paragraphs)))


def loss_sums(model: Architecture, batch: Batch) -> dict[str, torch.Tensor]:
    """A batch's losses and counts, which add up over batches."""
    assert batch.decoys is not None
    losses = model.score(batch.regions, batch.paragraphs).summed_losses(batch.paragraphs)
    sums = {f"loss_{name}": loss for name, loss in losses.items()}
    sums["loss"] = weighted_sum(losses, model.loss_weights)
    sums["decoy"] = model.score(batch.decoys, batch.paragraphs).word_losses(batch.paragraphs).sum()
    sums["tokens"] = batch.paragraphs.lengths.sum()
    sums["images"] = batch.paragraphs.lengths.count_nonzero()
    return sums


def grounding_gap(sums: Mapping[str, float]) -> float:
    """The loss per word with another image's regions, less that with its own. A blind model has 0."""
    return (sums["decoy"] - sums["loss_words"]) / sums["tokens"]


@torch.no_grad()
def gap_on_split(model: Architecture, store: Store, split: str) -> float:
    """What `paracap test` logs, without a Trainer and without decoding."""
    batches = SplitBatches(store, split, model.spec.caps, model.tokenizer, training=False)
    sums: defaultdict[str, float] = defaultdict(float)
    for draw in BucketBatchSampler(len(batches), min(model.max_batch_size // 2, 100), shuffle=False):
        for name, value in loss_sums(
            model, model.transfer_batch_to_device(batches[draw], model.device, 0)
        ).items():
            sums[name] += float(value)
    return grounding_gap(sums)


def validation_scores(trainer: Trainer) -> dict[str, float]:
    """What the latest validation logged."""
    logged = trainer.callback_metrics.items()
    return {name.removeprefix("val/"): float(one) for name, one in logged if name.startswith("val/")}


def plain_metrics(metrics: Metrics) -> list[Any]:
    """Those that a checkpoint can keep."""
    plain = []
    for metric in metric_list(metrics):
        with suppress(TypeError):
            plain.append(json.loads(json.dumps(metric, default=os.fspath)))
    return plain


class EpochEvaluation:
    """Every image counts once, so the result is the same on any number of processes."""

    def __init__(self, metrics: Metrics) -> None:
        self.metrics = ["cider", "diagnostics", *metric_list(metrics)]
        self.sums: defaultdict[str, torch.Tensor | float] = defaultdict(float)

    def prepare(self, store: Store, split: str) -> None:
        """Only now is a metric's class imported, so opening a checkpoint runs none."""
        self.store = store
        self.scores = ParagraphScores(self.metrics, training_objects(store), tokenizer=store.word_rules.name)
        if ids := store.splits.get(split):
            for metric in self.scores.instances:
                metric.check(ScoredImages(ids, self._references(ids)))

    def is_lower_better(self, key: str) -> bool:
        """Of a key that has been logged."""
        return key in self.scores.lower_is_better or key in self._losses

    def _references(self, ids: Sequence[str]) -> list[list[str]]:
        return [self.store.texts(image) for image in ids]

    def update(self, model: Architecture, batch: Batch, objective: Objective) -> list[str]:
        """Count a batch, and return its paragraphs."""
        is_fitting = model.trainer.state.fn == "fit"
        written = model.generate(batch.regions, model.decoding.in_training if is_fitting else None)
        own = objective.validation_sums(model, batch, written)
        self._objective_names = list(own)
        for name, value in (loss_sums(model, batch) | own).items():
            self.sums[name] += torch.as_tensor(value, device=model.device).float() * (batch.weight > 0)

        texts = texts_of(model, written)
        self.scores.update(batch.image_ids, texts, self._references(batch.image_ids))
        return texts

    def log_and_reset(self, model: Architecture, split: str) -> None:
        own = torch.stack([torch.as_tensor(value) for value in self.sums.values()])
        sums = dict(zip(self.sums, model.trainer.strategy.reduce(own, reduce_op="sum").tolist(), strict=True))
        left_out = {*_COUNTS, *(name for name in self._objective_names if math.isnan(sums[name]))}
        logged_values = {name: total / sums["images"] for name, total in sums.items() if name not in left_out}
        logged_values["loss_per_word"] = sums["loss_words"] / sums["tokens"]
        self._losses = {name for name in logged_values if name.startswith("loss")}
        logged_values["grounding_gap"] = grounding_gap(sums)
        logged_values |= {name: float(score) for name, score in self.scores.compute().items()}
        # Every process has the same values by now. The maximum keeps them exact, and Lightning quiet.
        model.log_dict(
            {f"{split}/{name}": value for name, value in logged_values.items()},
            sync_dist=True,
            reduce_fx="max",
        )
        self.sums.clear()
        self.scores.reset()
