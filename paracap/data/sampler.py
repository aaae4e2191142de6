"""Which examples make each batch, on each process."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from torch.utils.data import DistributedSampler


class Draw(NamedTuple):
    """One process's part of a batch; `weight` is that of `Batch`."""

    examples: list[int]
    weight: float


class BatchDraws(DistributedSampler):
    """Deals each batch out among the processes, so that together they see what one process would.

    Nothing is padded or dropped. The order depends only on the seed and the epoch, so a resumed run can
    pick it up. It is a `DistributedSampler` so that Lightning puts none of its own in its place.
    """

    def __init__(
        self, count: int, batch_size: int, *, shuffle: bool, seed: int = 0, rank: int = 0, processes: int = 1
    ) -> None:
        super().__init__(range(count), processes, rank, shuffle, seed)  # type: ignore[arg-type]
        self.count = count
        self.joint_size = batch_size * processes
        self._start = (0, 0)

    def start_at(self, epoch: int, batch: int) -> None:
        """Leave out the batches of `epoch` that were trained on before a resume."""
        self.epoch = epoch
        self._start = (epoch, batch)

    def __len__(self) -> int:
        return math.ceil(self.count / self.joint_size)

    def __iter__(self) -> Iterator[Draw]:
        order = np.arange(self.count)
        if self.shuffle:
            np.random.default_rng([self.seed, self.epoch]).shuffle(order)
        start_epoch, start_batch = self._start
        for batch in range(start_batch if self.epoch == start_epoch else 0, len(self)):
            joint = order[batch * self.joint_size : (batch + 1) * self.joint_size].tolist()
            own = joint[self.rank :: self.num_replicas]
            yield Draw(own, self.num_replicas / len(joint)) if own else Draw(joint[:1], 0.0)
