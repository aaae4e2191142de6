"""A few paragraphs from each validation, since no loss shows that a model ignores the image."""

import json
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.utilities import rank_zero_info

from paracap.atomic import append
from paracap.data.batch import Batch
from paracap.data.datamodule import store_of
from paracap.models.base.validation import validation_scores
from paracap.text.display import printable
from paracap.training.wandb_table import ParagraphTable


class ExampleParagraphs(Callback):
    """Adds the first `count` paragraphs to `paragraphs.jsonl` and to a W&B table, and prints one."""

    def __init__(self, folder: Path, table: ParagraphTable, count: int = 5) -> None:
        self.path = folder / "paragraphs.jsonl"
        self.table = table
        self.count = count
        self._rows: list[dict[str, str]] = []

    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Batch, *_: Any, **__: Any
    ) -> None:
        written = list(zip(batch.image_ids, outputs["paragraphs"], strict=True))
        for image_id, text in written[: self.count - len(self._rows)]:
            reference = store_of(trainer).paragraphs(image_id)[0].text
            self._rows.append({"image_id": image_id, "paragraph": text, "reference": reference})

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        rows, self._rows = self._rows, []
        if trainer.sanity_checking or not trainer.is_global_zero:
            return
        when = {"phase": pl_module.objective.phase, "epoch": trainer.current_epoch}
        append(self.path, "".join(json.dumps(when | row) + "\n" for row in rows))
        self.table.log(trainer, [when | row for row in rows])
        scores = validation_scores(trainer)
        repeats = scores["immediate_repetition"] + scores["delayed_repetition"]
        bar = trainer.progress_bar_callback
        # Only the bar itself can print above the bar.
        (bar.print if bar and getattr(bar, "is_enabled", True) else rank_zero_info)(
            f"{when['phase'].replace('_', '-')} epoch {when['epoch']}: CIDEr {scores['cider']:.2f}, "
            f"{repeats:.0f}% repeats, {scores['words']:.0f} words in {scores['sentences']:.1f} sentences, "
            f"loss per word {scores['loss_per_word']:.3f}, grounding gap {scores['grounding_gap']:.3f}\n"
            f"  {printable(rows[0]['paragraph'])}"
        )
