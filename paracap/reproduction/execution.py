"""Training and captioning the runs, in any number of processes that share one `--out`."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import torch
from filelock import FileLock, Timeout

from paracap.captioning.loading import load
from paracap.captioning.records import write_predictions
from paracap.errors import ParacapError
from paracap.models.base.validation import gap_on_split
from paracap.reproduction.runs import RowRun
from paracap.text.display import printable

PAUSE_SECONDS = 1.0

Report = Callable[[str], None]


def finish_runs(runs: Sequence[RowRun], report: Report) -> None:
    """Work on the earliest run that is free, and wait only when other processes hold all that is left."""
    waiting = False
    while runs := [run for run in runs if run.next_step() != "skip"]:
        if any(_try_to_finish(run, report) for run in runs):
            waiting = False
            continue
        if not waiting:
            report(f"Waiting for the processes that work on {'; '.join(map(str, runs))}")
        waiting = True
        time.sleep(PAUSE_SECONDS)


def _try_to_finish(run: RowRun, report: Report) -> bool:
    """Finish the run, unless it is locked or its first phase is not yet trained."""
    first = run.first_phase
    if first and not first.record().get("trained"):
        return False
    descriptors: list[int] = []
    with suppress(Timeout), FileLock(run.folder.path / ".lock", timeout=0, on_acquired=descriptors.append):
        # Another process may have been here since the plan was made, or an overlay been edited.
        for one in filter(None, (first, run)):
            one.check()
        if (step := run.next_step()) in ("train", "resume"):
            report(f"{run}: {'training' if step == 'train' else 'resuming'}; the log is {run.log}")
            if step == "train":
                begin(run)
            _train(run, descriptors)
        if run.next_step() == "caption":
            _caption(run)
            record, gap = run.record(), run.gap(run.captionings[0])
            report(
                f"{run}: trained in {record['train_seconds']:,.0f} s, captioned in "
                f"{record['caption_seconds']:,.0f} s, grounding gap {gap:.2f}"
            )
        return True
    return False


def begin(run: RowRun) -> None:
    """Record the run's store and settings, and delete the weights of an attempt that cannot be resumed."""
    run.update_record(store=run.study.store.fingerprint, settings=run.settings(), train_seconds=0)
    run.folder.best.unlink(missing_ok=True)


def _train(run: RowRun, lock_descriptors: Sequence[int]) -> None:
    """In a process of its own, since DDP starts further ones by repeating the command line."""
    # It shares the lock, so that the run stays taken if this process is killed and that one trains on.
    shared = lock_descriptors if os.name == "posix" else ()
    command = [sys.executable, "-m", "paracap", *run.arguments()]
    started = time.monotonic()
    with run.log.open("ab") as log, _exit_on_sigterm():
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, pass_fds=shared)
        try:
            child.wait()
        finally:
            child.terminate()  # if it still runs, it writes last.ckpt and exits
            child.wait()
            if record := run.record():  # the folder may have been removed meanwhile
                seconds = record["train_seconds"] + time.monotonic() - started
                run.update_record(train_seconds=round(seconds, 1))
    if child.returncode:
        last_line = run.log.read_text(errors="replace").strip().rpartition("\n")[2].removeprefix("paracap: ")
        cause = f"signal {-child.returncode}" if child.returncode < 0 else printable(last_line)
        raise ParacapError(
            f"Training {run} stopped: {cause}\nIts log is {run.log}. The same command goes on from here."
        )
    if not run.folder.best.exists():
        raise ParacapError(
            f"Training {run} left no checkpoint. An overlay must allow an epoch, and leave checkpointing on."
        )
    run.update_record(trained=True)


@contextmanager
def _exit_on_sigterm() -> Iterator[None]:
    """By default Python would end at once, and leave its child running."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _caption(run: RowRun) -> None:
    started, store, split = time.monotonic(), run.study.store, run.study.split
    on_cpu = run.record()["settings"].get("trainer.accelerator") == "cpu"
    captionings = run.still_to_caption()
    for checkpoint in dict.fromkeys(map(run.checkpoint, captionings)):
        captioner = load(checkpoint, "cpu" if on_cpu else None)
        own = {run.predictions(one): one for one in captionings if run.checkpoint(one) == checkpoint}
        for path, captioning in own.items():
            write_predictions(captioner.caption_store(store, split, **captioning.decoding), path)
        gap = {run.gap_key(captioning): gap_on_split(captioner.model, store, split)}
        run.update_record(**gap, caption_seconds=round(time.monotonic() - started, 1))
        del captioner
        torch.cuda.empty_cache()  # the next training needs the memory
