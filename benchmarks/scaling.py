"""Step time, loading and memory in `Trainer.fit`, on a store and on one ten times larger. Linux only.

    python benchmarks/scaling.py [--annotations paragraphs_v1.json]

It trains `bypass` at the paper's sizes from a cold disk cache, and needs 7 GB of temporary disk.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch
from clock import own_memory
from limit import product_rate
from pytorch_lightning import Callback, Trainer
from synthetic import full_size_store
from works import Subject

from paracap.allocator import keep_freed_memory

STEPS = 51  # a whole pool of batches by length, and one to warm up


class Stopwatch(Callback):
    """The time within steps, and from the end of one to the start of the next, which is mostly loading."""

    def __init__(self) -> None:
        self.starts, self.ends, self.memory, self.rates = [], [], [], []

    def on_train_batch_start(self, *_) -> None:
        self.starts.append(time.perf_counter())

    def on_train_batch_end(self, *_) -> None:
        finish = time.perf_counter()
        self.memory.append(own_memory())
        self.rates.append(product_rate(torch.device("cpu"), torch.float32))
        self.ends.append((finish, time.perf_counter()))


def measure(store: Path) -> str:
    with (store / "data.mdb").open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    keep_freed_memory()
    subject, watch = Subject("bypass", store, torch.device("cpu"), torch.float32), Stopwatch()
    trainer = Trainer(
        accelerator="cpu", max_steps=STEPS, limit_val_batches=0, barebones=True, callbacks=watch
    )
    trainer.fit(subject.model.train(), subject.data)
    starts, (finishes, resumes) = np.array(watch.starts), np.array(watch.ends).T
    step, between = (finishes - starts)[1:].mean(), (starts[1:] - resumes[:-1]).mean()
    images = len(subject.data.store.splits["train"])
    return (
        f"| {images:,} | {1000 * step:.0f} | {np.mean(watch.rates) / 1e9:.0f} "
        f"| {1000 * between:.1f} | {between / step:.1%} | {max(watch.memory):,.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--annotations", type=Path, help="real paragraphs, in place of random ones")
    parser.add_argument("--images", type=int, default=1955, help="in the smaller store")
    arguments = parser.parse_args()
    rows = ["| Training images | Step, ms | Limit | Between steps, ms | Share | Own MB |", "|--:" * 6 + "|"]
    with tempfile.TemporaryDirectory() as folder:
        stores = [
            full_size_store(Path(folder, str(images)), images, arguments.annotations).path
            for images in (arguments.images, 10 * arguments.images)
        ]
        for store in stores:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                rows.append(process.submit(measure, store).result())
    print("\n".join(rows))


if __name__ == "__main__":
    main()
