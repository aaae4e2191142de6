"""A few paragraphs from each validation, since no loss shows that a model ignores the image."""

import json
from pathlib import Path
from typing import Any

from PIL import Image
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import WandbLogger
from pytorch_lightning.utilities import rank_zero_info, rank_zero_warn

from paracap.atomic import append
from paracap.data.batch import Batch
from paracap.data.datamodule import store_of
from paracap.data.readers.formats.paths import existing
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.models.base.validation import validation_scores
from paracap.reporting import draw_regions
from paracap.text.display import printable
from paracap.training.loggers import logger_step
from paracap.training.wandb_run import WandbOptions, find_logger, reporting_full_disk
from paracap.vision.album import Album
from paracap.vision.photos import open_photo

EXAMPLES = 5


class ExampleParagraphs(Callback):
    """Adds the first few to `paragraphs.jsonl` and prints one. W&B gets a table only where `options` ask."""

    def __init__(self, options: WandbOptions) -> None:
        self.images, self.sends_texts = options.images and existing(options.images), options.texts
        self._paragraphs: list[tuple[str, str]] = []
        self._album: Album | None = None
        self._pictures: dict[str, Image.Image | None] = {}

    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Batch, *_: Any, **__: Any
    ) -> None:
        self._paragraphs += zip(batch.image_ids, outputs["paragraphs"], strict=True)

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        examples, self._paragraphs = self._paragraphs[:EXAMPLES], []
        if trainer.sanity_checking or not trainer.is_global_zero:
            return
        store, when = store_of(trainer), {"phase": pl_module.objective.phase, "epoch": trainer.current_epoch}
        rows = [
            when | {"image_id": image, "paragraph": text, "reference": store.paragraphs(image)[0].text}
            for image, text in examples
        ]
        log = Path(trainer.default_root_dir, "paragraphs.jsonl")
        append(log, "".join(json.dumps(row) + "\n" for row in rows))
        if (self.images or self.sends_texts) and (logger := find_logger(trainer.loggers)):
            with reporting_full_disk():
                self._log_table(logger, store, rows, logger_step(trainer))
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

    def _log_table(self, logger: WandbLogger, store: Store, rows: list[dict[str, Any]], step: int) -> None:
        import wandb

        table = []
        for row in rows:
            if (image_id := row["image_id"]) not in self._pictures:
                self._pictures[image_id] = self._draw(store, image_id)
            picture = self._pictures[image_id]
            image = picture and wandb.Image(picture, file_type="jpg")
            references = "\n\n".join(store.texts(image_id)) if self.sends_texts else None
            table.append([row["phase"], row["epoch"], image_id, image, row["paragraph"], references])
        columns = ["phase", "epoch", "image_id", "image", "paragraph", "references"]
        logger.log_table("val/paragraphs", columns, table, step=step)

    def _draw(self, store: Store, image_id: str) -> Image.Image | None:
        regions, photo = store.regions(image_id), None
        try:
            if self.images:
                self._album = self._album or Album(self.images, store)
                photo = open_photo(self._album.photo_of(image_id))
        except ParacapError as error:  # A picture is not worth stopping a run for.
            rank_zero_warn(f"The W&B table shows image {image_id} without its photo: {error}.")
        return (
            draw_regions(regions.boxes, regions.size, photo) if photo or regions.boxes is not None else None
        )
