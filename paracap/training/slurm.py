"""SLURM's requeue: the same command, started again, goes on from `last.ckpt`.

Lightning's own saves from a signal handler, in the middle of a step, and knows neither folders nor phases.
"""

import hashlib
import json
import os
import signal
import subprocess
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pytorch_lightning.plugins.environments import SLURMEnvironment

from paracap.atomic import replacing
from paracap.errors import ParacapError

MARK = "slurm_job.txt"


class SlurmJob:
    """Outside a job it does nothing. A job may hold several runs, which their `config` tells apart."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.id = None if SLURMEnvironment.job_id() is None else os.environ["SLURM_JOB_ID"]
        if self.id and "SLURM_ARRAY_JOB_ID" in os.environ:
            self.id = f"{os.environ['SLURM_ARRAY_JOB_ID']}_{os.environ['SLURM_ARRAY_TASK_ID']}"
        digest = hashlib.sha256(json.dumps(config, sort_keys=True, default=str).encode()).hexdigest()
        self._mark = f"{self.id} {digest[:16]}\n".encode()
        self.wants_requeue = False

    def mark(self, folder: Path) -> None:
        if self.id:
            with replacing(folder / MARK) as file:
                file.write(self._mark)

    def folder_before_restart(self, candidates: Iterable[Path]) -> Path | None:
        if self.id and int(os.environ.get("SLURM_RESTART_COUNT", 0)):
            for folder in candidates:
                if (folder / MARK).is_file() and (folder / MARK).read_bytes() == self._mark:
                    return folder
        return None

    @contextmanager
    def listening(self, plugins: Iterable[Any]) -> Iterator[None]:
        """Note the requeue signal. Lightning leaves a signal that has a handler alone, and so do we."""
        own = next((one for one in plugins if isinstance(one, SLURMEnvironment)), None)
        if not self.id or (own and not own.auto_requeue):
            yield
            return
        number = (own and own.requeue_signal) or signal.SIGUSR1
        is_free = signal.getsignal(number) == signal.SIG_DFL
        if is_free := is_free and threading.current_thread() is threading.main_thread():
            signal.signal(number, lambda *_: setattr(self, "wants_requeue", True))
        try:
            yield
        finally:
            if is_free:
                signal.signal(number, signal.SIG_DFL)

    def requeue(self) -> None:
        try:
            subprocess.run(["scontrol", "requeue", str(self.id)], check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise ParacapError(
                f"SLURM did not requeue job {self.id} ({error}). Resume it by hand."
            ) from error


def set_lightnings_checkpoints_aside(folder: Path) -> None:
    """Under SLURM, a Trainer that is given no checkpoint silently takes the one of Lightning's requeue."""
    for path in folder.glob("hpc_ckpt_*.ckpt") if SLURMEnvironment.detect() else []:
        with suppress(FileNotFoundError):  # another process was first
            path.rename(path.with_name(path.name.replace("hpc_ckpt_", "requeued_")))
