"""What every architecture inherits: the losses, the optimiser, evaluation, decoding and checkpoints."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.strategies import ParallelStrategy
from torch import Tensor

from paracap.data.batch import Batch, Paragraphs, Regions
from paracap.data.datamodule import run_seed, store_of
from paracap.data.frequencies import Sentences, training_frequencies
from paracap.data.spec import DataSpec
from paracap.decoding import Decoding, Step, decode
from paracap.decoding.constraints import Constraints
from paracap.decoding.mbr import agreement
from paracap.errors import ParacapError, require
from paracap.metrics.cider import DocumentFrequencies
from paracap.models.base import checkpoint as checkpoints
from paracap.models.base.objective import CrossEntropy, Objective, Scores
from paracap.models.base.validation import EpochEvaluation
from paracap.models.kernels.switch import tuned
from paracap.text.words import run_on, write_sentence


class ParagraphModel(LightningModule, ABC):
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

    sentence_limit: int | None = None  # set by an architecture that cannot write more sentences
    use_tuned_paths = True  # False gives PyTorch's plain layers, as second derivatives need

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
        super().__init__()
        self.save_hyperparameters(ignore=["spec", "decoding"], logger=False)
        require("above 0", learning_rate=learning_rate, lr_decay=lr_decay)
        require("at least 0", weight_decay=weight_decay)
        require("from 0 to below 1", label_smoothing=label_smoothing, dropout=self.hparams.get("dropout"))
        sizes = {name: value for name, value in self.hparams.items() if name.endswith("_size")}
        require("at least 1", lr_decay_epochs=lr_decay_epochs, **sizes)
        self.spec = spec
        self.decoding = decoding or Decoding()
        self.loss_weights = {"words": 1.0, "stop": 1.0}  # an architecture adds those of its own losses
        self.objective: Objective = CrossEntropy()  # a reward callback puts its own here
        self.frequencies: DocumentFrequencies | None = None  # of the training split, for MBR
        self.evaluation = EpochEvaluation(["cider", *metrics])
        self._images_in_update: list[str] = []

    # What an architecture defines

    @abstractmethod
    def forward(self, regions: Regions, paragraphs: Paragraphs) -> Scores:
        """Score given paragraphs in one teacher-forced pass."""

    @abstractmethod
    def start(self, regions: Regions) -> tuple[Any, Any]:
        """The memory of the images, and the state before the first word. See `decoding.Policy`."""

    @abstractmethod
    def step(self, memory: Any, state: Any, previous: Tensor) -> Step:
        """Advance by the word `previous` [B], which is END where a sentence opens."""

    def score(self, regions: Regions, paragraphs: Paragraphs) -> Scores:
        """`forward` by the tuned paths, which give the same values and gradients."""
        with tuned(self.use_tuned_paths):
            return self.forward(regions, paragraphs)

    # Writing

    def rules(self, decoding: Decoding | None = None) -> Constraints:
        """`decoding`, or the model's own, with the caps of training where it names none."""
        settings = decoding or self.decoding
        sentences = settings.max_sentences or max(self.spec.caps.sentences, settings.min_sentences)
        if self.sentence_limit is not None and sentences > self.sentence_limit:
            raise ParacapError(
                f"This {type(self).__name__} has {self.sentence_limit} topics, so it cannot write "
                f"{sentences} sentences. Ask for fewer, or train it with a higher data.max_sentences."
            )
        return Constraints(settings, sentences, settings.max_words or self.spec.caps.words)

    def generate(self, regions: Regions, decoding: Decoding | None = None) -> Paragraphs:
        """A paragraph for each image."""
        with tuned(self.use_tuned_paths):
            return decode(self, regions, self.rules(decoding), self._agreement)

    def spell(self, paragraph: list[list[int]]) -> Sentences:
        return [self.spec.vocabulary.decode(sentence) for sentence in paragraph]

    def prose(self, paragraphs: Paragraphs) -> list[list[str]]:
        """Each paragraph's sentences, with capitals and full stops."""
        return [list(map(write_sentence, self.spell(paragraph))) for paragraph in paragraphs.sentences()]

    def _agreement(self, candidates: list[list[list[int]]]) -> np.ndarray:
        return agreement([run_on(self.spell(candidate)) for candidate in candidates], self.frequencies)

    # Training

    def setup(self, stage: str) -> None:
        store = store_of(self.trainer)
        self.spec.check_store(store)
        self.rules()  # refuse impossible settings now, not after an epoch
        self.evaluation.prepare(store)
        if stage == "fit" and store.splits.get("train"):
            self.frequencies = training_frequencies(store)

    def configure_optimizers(self) -> Any:
        # Lightning cannot clip the gradients of a fused optimiser under mixed precision.
        clips_mixed = self.trainer.gradient_clip_val and "mixed" in self.trainer.precision
        optimizer = torch.optim.AdamW(
            self.parameters(),
            lr=self.objective.initial_rate(self),
            weight_decay=self.hparams["weight_decay"],
            fused=self.device.type in ("cpu", "cuda") and not clips_mixed,
        )
        decay = torch.optim.lr_scheduler.StepLR(
            optimizer, self.hparams["lr_decay_epochs"], self.hparams["lr_decay"]
        )
        return [optimizer], [decay]

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        # Chance is a function of the place in the run, so ranks differ and a resumed run repeats it.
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
            loss = loss + 0 * sum(parameter.flatten()[0] for parameter in self.parameters())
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
        }

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if saved := checkpoint[checkpoints.KEY]["frequencies"]:
            self.frequencies = checkpoints.frequencies_from_dict(saved)

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, map_location: Any = None, **changes: Any) -> Self:  # type: ignore[override]
        """The checkpoint's own architecture, on the CPU by default. `changes` replace its arguments."""
        checkpoint = checkpoints.read(checkpoint_path)
        saved = checkpoint[checkpoints.KEY]
        arguments = {"spec": DataSpec.from_dict(saved["spec"]), "decoding": Decoding(**saved["decoding"])}
        architecture = checkpoints.architecture_of(checkpoint, cls, checkpoint_path)
        model = architecture(**checkpoint["hyper_parameters"] | arguments | changes)
        checkpoints.load_weights(model, checkpoint, checkpoint_path)
        model.on_load_checkpoint(checkpoint)
        return model.to(map_location or "cpu")
