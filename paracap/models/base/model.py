"""What every architecture inherits: the training step, the optimiser, evaluation and checkpoints."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import torch
from pytorch_lightning.strategies import ParallelStrategy
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler, StepLR

from paracap.bounds import Count, Natural, Positive, Share, Weight, Width, check_bounds, require
from paracap.data.batch import Batch
from paracap.data.datamodule import run_seed, store_of
from paracap.data.frequencies import training_length
from paracap.data.readers.formats.paths import PathLike
from paracap.data.spec import DataSpec
from paracap.decoding import Decoding
from paracap.errors import ParacapError
from paracap.metrics.base import Metric
from paracap.metrics.selection import is_name, metric_list
from paracap.models.base import checkpoint as checkpoints
from paracap.models.base import word_embeddings
from paracap.models.base.architecture import Architecture
from paracap.models.base.gradients import GradientCheck
from paracap.models.base.learning_rate import rate_of_update, warm_up, warn_if_overruled
from paracap.models.base.objective import CrossEntropy, Objective
from paracap.models.base.validation import EpochEvaluation, plain_metrics, texts_of, validation_scores

OBJECTIVE = "objective."  # its weights' names begin so
DEFAULT_RATE = 5e-4
IN_PROGRESS_BAR = {"loss_per_word", "reward"}  # the summed loss jumps with the lengths in a batch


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
        metrics: What validation and test score besides CIDEr and the diagnostics: names as for
            `paracap score --metrics`, and `Metric`s by class path, with `class_path` and `init_args`,
            or as instances.
        warmup_steps: The rate rises linearly over this many updates at the start of each phase.
    """

    # What `--optimizer` and `--lr_scheduler` set. They take the parameter groups and the optimiser.
    make_optimizer: Callable[..., Optimizer] | None = None
    make_scheduler: Callable[[Optimizer], LRScheduler] | None = None

    def __init__(
        self,
        spec: DataSpec,
        decoding: Decoding | None = None,
        learning_rate: Positive = DEFAULT_RATE,
        lr_decay: Positive = 0.8,
        lr_decay_epochs: Count = 3,
        weight_decay: Weight = 0.0,
        label_smoothing: Share = 0.0,
        metrics: Sequence[str | dict[str, Any] | Metric] = ("bleu", "cider"),
        warmup_steps: Natural = 0,
    ) -> None:
        super().__init__(spec, decoding)
        self.save_hyperparameters(ignore=["spec", "decoding", "metrics"], logger=False)
        self.hparams["metrics"] = plain_metrics(metrics)
        for owner in type(self).mro()[: type(self).mro().index(Architecture)]:
            check_bounds(owner, self.hparams)
        # By their usual names, so that an architecture need not declare these.
        for name in [name for name in self.hparams if name.endswith("_size")]:
            is_width = name in ("hidden_size", "embedding_size", "region_size")
            require(Width if is_width else Count, **{name: self.hparams[name]})
        require(Share, dropout=self.hparams.get("dropout"))
        self.objective: Objective = CrossEntropy()  # a reward callback puts its own here
        self.evaluation = EpochEvaluation(metrics)
        self.validation: dict[str, Any] | None = None  # these weights' scores, which `fit` keeps here
        self._gradients = GradientCheck()

    def load_word_vectors(self, path: PathLike) -> int:
        """Start `embed_words` from a GloVe or word2vec text file, and return how many words it had."""
        return word_embeddings.load_word_vectors(self, path)

    # Training

    def setup(self, stage: str) -> None:
        store = store_of(self.trainer)
        self.spec.check_store(store, self.tokenizer)
        if self.decoding.needs_training_length:
            self.decoding = self.decoding.with_training_length(training_length(store, self.tokenizer))
        self.generator.constraints()  # refuse impossible settings now, not after an epoch
        if stage != "predict":
            self.evaluation.prepare(store, "test" if stage == "test" else "val")

    def configure_optimizers(self) -> Any:
        names = self._own_weights()
        own = [one for name, one in self.named_parameters() if name in names]
        groups = [{"params": own}, *self.objective.parameter_groups()]
        optimizer = (self.make_optimizer or self._adamw)(groups, lr=self.objective.initial_rate(self))
        for group in optimizer.param_groups:
            group["initial_lr"] = group["lr"]  # not every scheduler notes it
        if self.make_scheduler:
            scheduler = self.make_scheduler(optimizer)
        elif self.make_optimizer:
            return optimizer
        else:
            scheduler = StepLR(optimizer, self.hparams["lr_decay_epochs"], self.hparams["lr_decay"])
        return [optimizer], [{"scheduler": scheduler, "monitor": getattr(scheduler, "monitor", None)}]

    def _adamw(self, groups: list[dict[str, Any]], lr: float) -> Optimizer:
        # Lightning cannot clip the gradients of a fused optimiser under mixed precision.
        clips_mixed = self.trainer.gradient_clip_val and "mixed" in self.trainer.precision
        fused = self.device.type in ("cpu", "cuda") and not clips_mixed
        return torch.optim.AdamW(groups, lr, weight_decay=self.hparams["weight_decay"], fused=fused)

    def on_train_start(self) -> None:
        rate, optimizers = self.objective.initial_rate(self), self.trainer.optimizers
        if rate != DEFAULT_RATE or self.objective.phase != CrossEntropy.phase:
            warn_if_overruled(self, optimizers[0], rate)
        for optimizer in optimizers if self.hparams["warmup_steps"] else []:
            warm_up(self, optimizer)

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        # Randomness is a function of the place in the run, so ranks differ and a resumed run repeats it.
        place = [run_seed(), self.current_epoch, batch_idx, self.global_rank]
        torch.manual_seed(int(np.random.SeedSequence(place).generate_state(1)[0]))

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        total, logged_values = self.objective.loss(self, batch)
        count = len(batch.image_ids)
        shown = IN_PROGRESS_BAR & logged_values.keys() or {"loss"}
        for name, value in {"loss": total.detach() / count, **logged_values}.items():
            self.log(f"train/{name}", value, prog_bar=name in shown, batch_size=count)
        loss = total * batch.weight
        if isinstance(self.trainer.strategy, ParallelStrategy):
            # DDP waits for every gradient, but a phase or a batch may leave a layer unused.
            loss = loss + 0 * sum(one.flatten()[0] for one in self.parameters() if one.requires_grad)
        self._gradients.add(batch.image_ids, loss)
        return loss

    def on_before_optimizer_step(self, optimizer: Optimizer) -> None:
        if (norm := self._gradients.norm(self, optimizer)) is not None:
            self.log("train/gradient_norm", norm)
        self.log("train/learning_rate", rate_of_update(self, optimizer.param_groups[0]))

    # Evaluation

    def validation_step(self, batch: Batch, batch_idx: int) -> dict[str, list[str]]:
        return {"paragraphs": self.evaluation.update(self, batch, self.objective)}

    def test_step(self, batch: Batch, batch_idx: int) -> dict[str, list[str]]:
        return {"paragraphs": self.evaluation.update(self, batch, self.objective)}

    def predict_step(self, batch: Batch, batch_idx: int) -> dict[str, str]:
        """Each image's id with its paragraph. A process that has only a filler gives none."""
        texts = texts_of(self, self.generate(batch.regions))
        return dict(zip(batch.image_ids, texts, strict=True)) if batch.weight else {}

    def on_validation_epoch_end(self) -> None:
        self.evaluation.log_and_reset(self, "val")

    def on_test_epoch_end(self) -> None:
        self.evaluation.log_and_reset(self, "test")

    # Checkpoints

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        scores = validation_scores(self.trainer)
        checkpoint[checkpoints.KEY] = {
            "format": checkpoints.FORMAT,
            "architecture": checkpoints.class_path(type(self)),
            "spec": self.spec.to_dict(),
            "decoding": asdict(self.decoding),
            "frequencies": None,  # Earlier checkpoints have the training n-grams here.
            "phase": self.objective.phase,
            "val_cider": scores.get("cider"),
            "val_scores": scores,
            "validation": self.validation,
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
        if not same_phase and "optimizer_states" in checkpoint:  # a phase has its own optimiser and rate
            checkpoint |= {"optimizer_states": [], "lr_schedulers": []}
        for name in [name for name in weights if name.startswith(OBJECTIVE)]:
            if not (same_phase and name in present):
                del weights[name]
        borrowed = self._base_weights() | {name for name in present if name.startswith(OBJECTIVE)}
        weights |= {name: present[name] for name in borrowed - weights.keys()}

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
        arguments = checkpoint["hyper_parameters"] | {"spec": spec, "decoding": decoding}
        if "metrics" in arguments:  # A Trainer would import the classes among them.
            arguments["metrics"] = list(filter(is_name, metric_list(arguments["metrics"])))
        arguments |= changes
        try:
            model = architecture(**arguments)
        except (KeyError, TypeError, ValueError) as error:
            raise ParacapError(
                f"The settings of {checkpoint_path} do not fit this {architecture.__name__} ({error}). "
                "Use the version of it that was trained."
            ) from error
        checkpoints.load_weights(model, checkpoint, checkpoint_path)
        return model.to(map_location or "cpu")
