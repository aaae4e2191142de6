"""The LightningDataModule over a store."""

import os
import signal
from pathlib import Path
from typing import Annotated, Any, Literal

from pytorch_lightning import LightningDataModule, Trainer
from torch.utils.data import DataLoader, Subset

from paracap import limits
from paracap.bounds import Count, Limit, Natural, SentenceCount, WordCount, check_bounds
from paracap.data.dataset import SplitBatches
from paracap.data.sampler import BucketBatchSampler
from paracap.data.spec import DataSpec
from paracap.data.store import Store
from paracap.data.tokenizer import Caps, Tokenizer, WordTokenizer
from paracap.errors import ParacapError


class ParagraphDataModule(LightningDataModule):
    """Streams batches from a store that `paracap prepare` wrote.

    Args:
        path: The store. Without one, $PARACAP_DATA.
        batch_size: Paragraphs in a training batch, on each device.
        eval_batch_size: Images in a validation or test batch, on each device.
        max_sentences: Training paragraphs are cut to this many sentences. References are never cut.
        max_words: Training sentences are cut to this many words.
        num_workers: Loading processes for each device. 0 loads in the training process.
        start_method: How the workers start. The default is the platform's.
        length_pool: Bucket the paragraphs by length within this many batches, which saves time. 1 is off.
        predict_split: The split that `predict` describes.
    """

    def __init__(
        self,
        path: str | Path | None = None,
        batch_size: Count = 10,
        eval_batch_size: Count = 100,
        max_sentences: SentenceCount = 6,
        max_words: WordCount = 30,
        num_workers: Annotated[Natural, Limit(limits.WORKERS)] = 0,
        start_method: Literal["fork", "spawn", "forkserver"] | None = None,
        length_pool: Count = 50,
        predict_split: str = "test",
    ) -> None:
        super().__init__()
        check_bounds(ParagraphDataModule, locals())
        path = path or os.environ.get("PARACAP_DATA")
        if not path:
            raise ParacapError("No store was named. Pass its path, or set $PARACAP_DATA.")
        self.store = Store(path)
        self.batch_size = batch_size
        self.eval_batch_size = eval_batch_size
        self.caps = Caps(max_sentences, max_words)
        self.num_workers = num_workers
        self.start_method = start_method
        self.length_pool = length_pool
        self.predict_split = predict_split
        # For loaders that are made without a Trainer. With one, its model's is used.
        self.tokenizer: Tokenizer = WordTokenizer(self.store.vocabulary, self.store.word_rules)

    @property
    def spec(self) -> DataSpec:
        """The first argument of every architecture."""
        store = self.store
        return DataSpec(
            store.vocabulary,
            store.feature_dim,
            self.caps,
            store.feature_source,
            store.tagger,
            store.word_rules.name,
        )

    def train_dataloader(self) -> DataLoader:
        return self._loader("train", training=True)

    def val_dataloader(self) -> DataLoader | list[DataLoader]:
        fitting = self.trainer is not None and self.trainer.state.fn == "fit"
        if fitting and not self.store.splits.get("val"):
            return []
        return self._loader("val", training=False)

    def test_dataloader(self) -> DataLoader:
        return self._loader("test", training=False)

    def predict_dataloader(self) -> DataLoader:
        return self._loader(self.predict_split, training=False)

    def _loader(self, split: str, *, training: bool) -> DataLoader:
        tokenizer = getattr(self.trainer and self.trainer.lightning_module, "tokenizer", self.tokenizer)
        batches = SplitBatches(self.store, split, self.caps, tokenizer, training=training)
        size = self.batch_size if training else self.eval_batch_size
        if getattr(self.trainer, "overfit_batches", 0):
            # Lightning then brings a sampler of its own, so the batches must be numbered.
            fixed: Any = list(BucketBatchSampler(len(batches), size, shuffle=False))
            return DataLoader(Subset(batches, fixed), batch_size=None)
        draws = BucketBatchSampler(
            len(batches),
            size,
            shuffle=training,
            seed=run_seed(),
            rank=self.trainer.global_rank if self.trainer else 0,
            processes=self.trainer.world_size if self.trainer else 1,
            lengths=batches.lengths() if training and self.length_pool > 1 else None,
            pool=self.length_pool,
        )
        if training:
            draws.start_at(*self._next_batch())
        # A running Trainer ends its workers itself. Those of other loaders need Python's SIGTERM at exit.
        is_fitting = self.trainer is not None and self.trainer.state.fn == "fit"
        is_running = self.trainer is not None and self.trainer.state.status == "running"
        return DataLoader(
            batches,
            batch_size=None,
            sampler=draws,
            num_workers=self.num_workers,
            persistent_workers=self.num_workers > 0,
            multiprocessing_context=self.start_method if self.num_workers else None,
            worker_init_fn=_ignore_job_signals if is_fitting and is_running else None,
            pin_memory=self.trainer is not None and self.trainer.strategy.root_device.type == "cuda",
        )

    def _next_batch(self) -> tuple[int, int]:
        """The epoch and batch that training goes on with. Lightning has restored its counters by now."""
        if self.trainer is None:
            return 0, 0
        # Lightning has no public place within an epoch. Without its counters, the epoch starts again.
        try:
            epochs: Any = self.trainer.fit_loop.epoch_progress.current
            batches: Any = self.trainer.fit_loop.epoch_loop.batch_progress.current
            return (
                (epochs.started, 0) if self.trainer.is_last_batch else (epochs.processed, batches.processed)
            )
        except AttributeError:
            return self.trainer.current_epoch, 0


def _ignore_job_signals(worker: int) -> None:
    """A cluster signals every process of a job, and the run needs its batches until it has a checkpoint."""
    for name in ("SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"):
        if hasattr(signal, name):  # Windows has only the first
            signal.signal(getattr(signal, name), signal.SIG_IGN)


def run_seed() -> int:
    """The seed of `seed_everything`, which Lightning hands to every process."""
    return int(os.environ.get("PL_GLOBAL_SEED", 0))


def store_of(trainer: Trainer) -> Store:
    """The store that a run reads its references from."""
    store = getattr(getattr(trainer, "datamodule", None), "store", None)
    if store is None:
        raise ParacapError("Give the Trainer the ParagraphDataModule itself, not its loaders.")
    return store
