"""What a run prints when it starts and when it ends."""

import logging
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.utilities import rank_zero_info

from paracap.data.datamodule import store_of
from paracap.data.store import Store
from paracap.data.tokenizer import Caps
from paracap.text.display import counted, printable

_NEEDLESS = ("💡 Tip", "GPU available", "TPU available", "`Trainer.fit` stopped: `max_epochs")


@contextmanager
def without_lightnings_notes() -> Iterator[None]:
    """Its advertisements, and what `Announcement` says in fewer words."""

    def is_needed(record: logging.LogRecord) -> bool:
        return not record.getMessage().startswith(_NEEDLESS)

    logger = logging.getLogger("pytorch_lightning.utilities.rank_zero")
    logger.addFilter(is_needed)
    try:
        yield
    finally:
        logger.removeFilter(is_needed)


class Announcement(Callback):
    """What is trained and where, and how much of the text its caps leave out."""

    def on_fit_start(self, trainer: Trainer, pl_module: Any) -> None:
        store = store_of(trainer)
        devices = f"{trainer.world_size} x {trainer.strategy.root_device.type}"
        if not (trainer.is_global_zero and (ids := store.splits.get("train"))):
            return
        paragraphs = [one for image in ids for one in store.paragraphs(image)]
        weights = sum(one.numel() for one in pl_module.parameters() if one.requires_grad)
        rank_zero_info(
            f"Training {weights:,} weights of {type(pl_module).__name__} on "
            f"{counted(len(paragraphs), 'paragraph')}, on {devices}, in {printable(trainer.default_root_dir)}"
        )
        caps = trainer.datamodule.caps  # type: ignore[attr-defined]
        kept, whole = (
            [sum(map(len, pl_module.tokenizer.encode(one, limit))) for one in paragraphs]
            for limit in (caps, Caps(sys.maxsize, sys.maxsize))
        )
        if cut := sum(one < other for one, other in zip(kept, whole, strict=True)):
            rank_zero_info(
                f"data.max_sentences {caps.sentences} and data.max_words {caps.words} cut {cut:,} of them, "
                f"and leave out {1 - sum(kept) / sum(whole):.1%} of the text"
            )


def next_steps(best: Path, store: Store) -> str:
    """Commands that caption and score held-out images."""
    checkpoint, data, out = (
        printable(shlex.quote(str(path))) for path in (best, store.path, best.with_name("predictions.json"))
    )
    split = next((name for name in ("test", "val") if store.splits.get(name)), None)
    if split is None:
        return f"Next: paracap caption {checkpoint} IMAGES"
    return (
        f"Next: paracap caption {checkpoint} {data} --split {split} --out {out}\n"
        f"      paracap score {out} --references {data} --split {split}"
    )
