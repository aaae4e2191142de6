"""One model on several devices, each in a process of its own."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from itertools import chain, cycle
from typing import Any

import torch

from paracap import limits
from paracap.ahead import ahead
from paracap.captioning.backends.base import Backend, Outcome
from paracap.captioning.caption import Caption
from paracap.data.store import Store
from paracap.errors import ParacapError

_own: Any = None  # a worker's captioner


class SpreadBackend(Backend):
    """The batches go to the devices in turn. `make(device=...)` gives a captioner, and must pickle."""

    def __init__(self, make: Callable[..., Any], devices: Sequence[str]) -> None:
        context = multiprocessing.get_context("spawn")
        threads = max(1, torch.get_num_threads() // len(devices))
        self.workers = [ProcessPoolExecutor(1, context) for _ in devices]
        started = [
            one.submit(_start, make, device, threads)
            for one, device in zip(self.workers, devices, strict=True)
        ]
        (self.batch_size, self.takes_photos), *_ = [one.result() for one in started]
        self.model = None  # Each is in its own process.

    def settings(self, **options: Any) -> dict[str, Any]:
        return self.workers[0].submit(_call, "settings", **options).result()

    def check_store(self, store: Store) -> None:
        self.workers[0].submit(_call, "check_store", store).result()

    def check_features(self, size: int, origin: object) -> None:
        self.workers[0].submit(_call, "check_features", size, origin).result()

    def write(self, images: Iterable[Any], details: bool, **options: Any) -> Iterator[Outcome]:
        return self._by_batch("write", (), images, details, options)

    def write_stored(
        self, store: Store, ids: Sequence[str], details: bool, **options: Any
    ) -> Iterator[Caption]:
        return self._by_batch("write_stored", (store,), ids, details, options)

    def _by_batch(self, method: str, first: tuple, items: Iterable, details: bool, options: dict) -> Iterator:
        workers = cycle(self.workers)

        def submit(batch: list) -> Any:
            return next(workers).submit(_call, method, *first, batch, details, **options)

        try:
            yield from chain.from_iterable(ahead(submit, self.batches(items), len(self.workers)))
        except BrokenExecutor:
            raise ParacapError("the process of a device has died, as for lack of memory") from None


def named_devices(devices: str | int | Sequence[str]) -> list[str]:
    """From names, or from a count of GPUs, or where there is none of CPU processes."""
    if str(devices).isdecimal():
        count = int(str(devices))
        names = [
            f"cuda:{number}" if torch.cuda.is_available() else "cpu"
            for number in range(min(count, limits.WORKERS))
        ]
    else:
        names = [name.strip() for name in (devices.split(",") if isinstance(devices, str) else devices)]  # type: ignore[union-attr]
    if not (names and all(names)):
        raise ParacapError("--devices takes a count, or names with commas between, as cuda:0,cuda:1")
    return names


def _start(make: Callable[..., Any], device: str, threads: int) -> tuple[int, bool]:
    global _own
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides.
    parent: Any = multiprocessing.parent_process()
    threading.Thread(target=lambda: parent.join() or os._exit(1), daemon=True).start()  # if that is killed
    torch.set_num_threads(threads)
    _own = make(device=device)
    return _own.backend.batch_size, _own.backend.takes_photos


def _call(method: str, *arguments: Any, **options: Any) -> Any:
    if method.startswith("write"):
        _own.backend.batch_size = len(arguments[-2])
        return list(getattr(_own.author, method)(*arguments, **options))
    return getattr(_own.author if method == "settings" else _own.backend, method)(*arguments, **options)
