"""The W&B table of each validation: images, paragraphs and references."""

from typing import Any

from PIL import Image
from pytorch_lightning import Trainer
from pytorch_lightning.utilities import rank_zero_warn

from paracap.data.datamodule import store_of
from paracap.data.readers.formats.paths import existing
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.reporting import draw_regions
from paracap.training import wandb_run
from paracap.training.loggers import logger_step
from paracap.vision.album import Album
from paracap.vision.photos import open_photo


class ParagraphTable:
    """Draws each image once for the whole run. `images` is the folder of photos, if there is one."""

    def __init__(self, images: str | None = None) -> None:
        self.images = existing(images) if images else None
        self._album: Album | None = None
        self._pictures: dict[str, Image.Image | None] = {}

    def log(self, trainer: Trainer, rows: list[dict[str, Any]]) -> None:
        """Give `rows`, which have an `image_id`, to the Trainer's W&B logger."""
        if (logger := wandb_run.find_logger(trainer.loggers)) is None:
            return
        import wandb

        store, table = store_of(trainer), []
        for row in rows:
            if row["image_id"] not in self._pictures:
                self._pictures[row["image_id"]] = self._draw(store, row["image_id"])
            picture = self._pictures[row["image_id"]]
            image = picture and wandb.Image(picture, file_type="jpg")
            references = "\n\n".join(store.texts(row["image_id"]))
            table.append([row["phase"], row["epoch"], row["image_id"], image, row["paragraph"], references])
        columns = ["phase", "epoch", "image_id", "image", "paragraph", "references"]
        logger.log_table("val/paragraphs", columns, table, step=logger_step(trainer))

    def _draw(self, store: Store, image_id: str) -> Image.Image | None:
        regions, photo = store.regions(image_id), self._photo(store, image_id)
        if photo is None and regions.boxes is None:
            return None
        return draw_regions(regions.boxes, regions.size, photo)

    def _photo(self, store: Store, image_id: str) -> Image.Image | None:
        if self.images is None:
            return None
        try:
            self._album = self._album or Album(self.images, store)
            return open_photo(self._album.photo_of(image_id))
        except ParacapError as error:  # A picture is not worth stopping a run for.
            rank_zero_warn(f"The W&B table shows image {image_id} without its photo: {error}.")
            return None
