"""Which examples make each batch, on each process."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from torch.utils.data import DistributedSampler

GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


class Draw(NamedTuple):
    """One process's part of a batch; `weight` is that of `Batch`."""

    examples: list[int]
    weight: float


class BucketBatchSampler(DistributedSampler):
    """Shares each batch among the processes, so that together they see what one process would.

    Nothing is padded or dropped. The order depends only on the seed and the epoch, so a resumed run can
    pick it up. It is a `DistributedSampler` so that Lightning puts none of its own in its place.

    With the examples' `lengths`, in sentences and in words, they are bucketed by length within every `pool`
    batches. A recurrent model takes as many steps as a batch's longest paragraph needs.
    """

    def __init__(
        self,
        count: int,
        batch_size: int,
        *,
        shuffle: bool,
        seed: int = 0,
        rank: int = 0,
        processes: int = 1,
        lengths: Sequence[tuple[int, int]] | None = None,
        pool: int = 1,
    ) -> None:
        super().__init__(range(count), processes, rank, shuffle, seed)  # type: ignore[arg-type]
        self.count = count
        self.joint_size = batch_size * processes
        self.lengths = None if lengths is None else np.asarray(lengths)
        self.pool = pool
        self._start = (0, 0)

    def start_at(self, epoch: int, batch: int) -> None:
        """Leave out the batches of `epoch` that were trained on before a resume."""
        self.epoch = epoch
        self._start = (epoch, batch)

    def __len__(self) -> int:
        return math.ceil(self.count / self.joint_size)

    def __iter__(self) -> Iterator[Draw]:
        start_epoch, start_batch = self._start
        for batch in self._joint_batches()[start_batch if self.epoch == start_epoch else 0 :]:
            joint = batch.tolist()
            own = joint[self.rank :: self.num_replicas]
            yield Draw(own, self.num_replicas / len(joint)) if own else Draw(joint[:1], 0.0)

    def _joint_batches(self) -> list[np.ndarray]:
        generator = np.random.default_rng([self.seed, self.epoch])
        order = generator.permutation(self.count) if self.shuffle else np.arange(self.count)
        if self.lengths is not None:
            # A last, smaller batch stays as drawn: its paragraphs weigh more, so must not be the longest.
            full = order[: self.count - self.count % self.joint_size]
            for pool in _pieces(full, self.pool * self.joint_size):
                sentences, words = self.lengths[pool].T
                by_length = pool[np.lexsort([words, sentences])].reshape(-1, self.joint_size)
                pool[:] = by_length[_interleaved(len(by_length), generator)].ravel()
        return _pieces(order, self.joint_size)


def _interleaved(count: int, generator: np.random.Generator) -> np.ndarray:
    """An order of ranks in which any few neighbours lie far apart.

    Short and long batches pull the stop head opposite ways, so Adam's momentum should always hold both.
    """
    return ((generator.random() + GOLDEN_RATIO * np.arange(count)) % 1).argsort().argsort()


def _pieces(order: np.ndarray, size: int) -> list[np.ndarray]:
    return [order[start : start + size] for start in range(0, len(order), size)]
