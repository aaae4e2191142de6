"""What every architecture inherits: the training step, the optimiser, evaluation and checkpoints."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import torch
from pytorch_lightning.strategies import ParallelStrategy
from torch import Tensor

from paracap import limits
from paracap.data.batch import Batch
from paracap.data.datamodule import run_seed, store_of
from paracap.data.frequencies import training_frequencies
from paracap.data.spec import DataSpec
from paracap.decoding import Decoding
from paracap.errors import ParacapError, require, require_at_most
from paracap.models.base import checkpoint as checkpoints
from paracap.models.base.architecture import Architecture
from paracap.models.base.objective import CrossEntropy, Objective
from paracap.models.base.validation import EpochEvaluation

OBJECTIVE = "objective."  # its weights' names begin so


class ParagraphModel(Architecture):
    """An architecture gives three methods: `forward`, `start` and `step`.

    Args:
        spec: What the store holds, from `ParagraphDataModule.spec`.
        decoding: How it writes, in validation and by default afterwards.
        learning_rate: Adam's rate at the start of the cross-entropy phase.
        lr_decay: The rate is multiplied by this every `lr_decay_epochs`, in both phases.
        lr_decay_epochs: See `lr_decay`.
        weight_decay: Decoupled weight decay, as in AdamW.
        label_smoothing: The share of each word's target that is spread over the vocabulary.
        metrics: What validation and test score besides CIDEr, named as for `paracap score --metrics`.
    """

    def __init__(
        self,
        spec: DataSpec,
        decoding: Decoding | None = None,
        learning_rate: float = 5e-4,
        lr_decay: float = 0.8,
        lr_decay_epochs: int = 3,
        weight_decay: float = 0.0,
        label_smoothing: float = 0.0,
        metrics: Sequence[str] = ("bleu", "cider"),
    ) -> None:
        super().__init__(spec, decoding)
        self.save_hyperparameters(ignore=["spec", "decoding"], logger=False)
        require("above 0", learning_rate=learning_rate, lr_decay=lr_decay)
        require("at least 0", weight_decay=weight_decay)
        require("from 0 to below 1", label_smoothing=label_smoothing, dropout=self.hparams.get("dropout"))
        sizes = {name: value for name, value in self.hparams.items() if name.endswith("_size")}
        require("at least 1", lr_decay_epochs=lr_decay_epochs, **sizes)
        widths = ("hidden_size", "embedding_size", "region_size")
        require_at_most(limits.LAYER_WIDTH, **{name: sizes.get(name) for name in widths})
        self.objective: Objective = CrossEntropy()  # a reward callback puts its own here
        self.evaluation = EpochEvaluation(["cider", *metrics])
        self._images_in_update: list[str] = []

    # Training

    def setup(self, stage: str) -> None:
        store = store_of(self.trainer)
        self.spec.check_store(store, self.tokenizer)
        self.generator.constraints()  # refuse impossible settings now, not after an epoch
        self.evaluation.prepare(store)
        if stage == "fit" and store.splits.get("train"):
            self.frequencies = training_frequencies(store)

    def configure_optimizers(self) -> Any:
        # Lightning cannot clip the gradients of a fused optimiser under mixed precision.
        clips_mixed = self.trainer.gradient_clip_val and "mixed" in self.trainer.precision
        names = self._own_weights()
        own = [one for name, one in self.named_parameters() if name in names]
        optimizer = torch.optim.AdamW(
            [{"params": own}, *self.objective.parameter_groups()],
            lr=self.objective.initial_rate(self),
            weight_decay=self.hparams["weight_decay"],
            fused=self.device.type in ("cpu", "cuda") and not clips_mixed,
        )
        decay = torch.optim.lr_scheduler.StepLR(
            optimizer, self.hparams["lr_decay_epochs"], self.hparams["lr_decay"]
        )
        return [optimizer], [decay]

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        # Randomness is a function of the place in the run, so ranks differ and a resumed run repeats it.
        place = [run_seed(), self.current_epoch, batch_idx, self.global_rank]
        torch.manual_seed(int(np.random.SeedSequence(place).generate_state(1)[0]))
        self._images_in_update += batch.image_ids

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        total, logged_values = self.objective.loss(self, batch)
        count = len(batch.image_ids)
        self.log("train/loss", total.detach() / count, prog_bar=True, batch_size=count)
        self.log_dict({f"train/{name}": value for name, value in logged_values.items()}, batch_size=count)
        loss = total * batch.weight
        if isinstance(self.trainer.strategy, ParallelStrategy):
            # DDP waits for every gradient, but a phase or a batch may leave a layer unused.
            loss = loss + 0 * sum(one.flatten()[0] for one in self.parameters() if one.requires_grad)
        self._last_loss = loss.detach()
        return loss

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        images, self._images_in_update = self._images_in_update, []
        norm = torch.nn.utils.get_total_norm([p.grad for p in self.parameters() if p.grad is not None])
        # Under a gradient scaler, overflows are routine and the scaler skips them.
        scaled = getattr(self.trainer.precision_plugin, "scaler", None) is not None
        if not (self._last_loss if scaled else norm).isfinite():
            raise ParacapError(
                f"The gradient is not finite at step {self.global_step}, so training stopped before the "
                f"update. The batch held the images {', '.join(images)}. Check their features, or lower "
                "the learning rate."
            )
        self.log_dict({"train/gradient_norm": norm, "train/learning_rate": optimizer.param_groups[0]["lr"]})

    # Evaluation

    def validation_step(self, batch: Batch, batch_idx: int) -> dict[str, list[str]]:
        return {"paragraphs": self.evaluation.update(self, batch)}

    def test_step(self, batch: Batch, batch_idx: int) -> dict[str, list[str]]:
        return {"paragraphs": self.evaluation.update(self, batch)}

    def on_validation_epoch_end(self) -> None:
        self.evaluation.log_and_reset(self, "val")

    def on_test_epoch_end(self) -> None:
        self.evaluation.log_and_reset(self, "test")

    # Checkpoints

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        score = self.trainer.callback_metrics.get("val/cider")
        checkpoint[checkpoints.KEY] = {
            "format": checkpoints.FORMAT,
            "architecture": checkpoints.class_path(type(self)),
            "spec": self.spec.to_dict(),
            "decoding": asdict(self.decoding),
            "frequencies": self.frequencies and checkpoints.frequencies_to_dict(self.frequencies),
            "phase": self.objective.phase,
            "val_cider": None if score is None else float(score),
            "base": self.base and self.base._asdict(),
        }
        for name in self._base_weights():
            del checkpoint["state_dict"][name]

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Complete its weights with the base's, and fit those of its objective to this one."""
        saved, weights, present = checkpoint[checkpoints.KEY], checkpoint["state_dict"], self.state_dict()
        if saved["frequencies"]:
            self.frequencies = checkpoints.frequencies_from_dict(saved["frequencies"])
        checkpoints.require_base(saved.get("base"), self.base)
        same_phase = saved["phase"] == self.objective.phase
        for name in [name for name in weights if name.startswith(OBJECTIVE)]:
            if not (same_phase and name in present):
                del weights[name]
        lent = self._base_weights() | {name for name in present if name.startswith(OBJECTIVE)}
        weights |= {name: present[name] for name in lent - weights.keys()}

    def _base_weights(self) -> set[str]:
        parameters = self.named_parameters(remove_duplicate=False) if self.base else []
        return {name for name, one in parameters if not (one.requires_grad or name.startswith(OBJECTIVE))}

    def _own_weights(self) -> set[str]:
        """Neither the base's nor the objective's."""
        return {name for name in self.state_dict() if not name.startswith(OBJECTIVE)} - self._base_weights()

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, map_location: Any = None, **changes: Any) -> Self:  # type: ignore[override]
        """The checkpoint's own architecture, on the CPU by default. `changes` replace its arguments."""
        checkpoint = checkpoints.read(checkpoint_path)
        spec, decoding = checkpoints.spec_and_decoding(checkpoint, checkpoint_path)
        architecture = checkpoints.architecture_of(checkpoint, cls, checkpoint_path)
        arguments = checkpoint["hyper_parameters"] | {"spec": spec, "decoding": decoding} | changes
        try:
            model = architecture(**arguments)
        except (KeyError, TypeError, ValueError) as error:
            raise ParacapError(
                f"The settings of {checkpoint_path} do not fit this {architecture.__name__} ({error}). "
                "Use the version of it that was trained."
            ) from error
        checkpoints.load_weights(model, checkpoint, checkpoint_path)
        return model.to(map_location or "cpu")
