"""Short real runs, in this process or in others."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import torch
import yaml

from paracap.training.command_line import run_command
from paracap.workflows.default_data import default_store

ROOT = Path(__file__).parents[1]
SHORT = {
    "model": {
        "init_args": {"hidden_size": 16, "embedding_size": 16, "region_size": 32, "learning_rate": 0.01}
    },
    "data": {"batch_size": 8, "eval_batch_size": 2, "max_words": 12},
    "self_critical": {"epochs": 1, "learning_rate": 0.001},
    "trainer": {
        "accelerator": "cpu",
        "max_epochs": 1,
        "log_every_n_steps": 1,
        "num_sanity_val_steps": 0,
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "logger": [],  # metrics.csv alone: W&B takes seconds to start
    },
}


def arguments(store, out, recipe, *flags):
    overlay = Path(store.path).with_name("short.yaml")
    if not overlay.exists():
        overlay.write_text(yaml.safe_dump(SHORT))
    return ["fit", "-c", str(recipe), "-c", str(overlay), f"--data.path={store.path}", f"--out={out}", *flags]


def in_process(args):
    """Run `fit`, `validate` or `test` here, and return the run's folder or the scores."""
    return run_command(args, default_store)


def fit(store, out, recipe, *flags):
    return in_process(arguments(store, out, recipe, *flags))


def environment(**changes):
    return (
        os.environ
        | {"PYTHONPATH": str(ROOT), "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
        | changes
    )


def command(*args, check=True, **options):
    """Run `paracap` in a process of its own."""
    options = {"env": environment(), "stdin": subprocess.DEVNULL} | options
    done = subprocess.run(
        [sys.executable, "-m", "paracap", *args], capture_output=True, text=True, timeout=240, **options
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def recorder(folder):
    folder.mkdir(exist_ok=True)
    return ["--trainer.callbacks+=tests.training.probes.Recorder", f"--trainer.callbacks.folder={folder}"]


def logged(run, column):
    """The rows of `metrics.csv` that have this column."""
    with (run / "metrics.csv").open() as file:
        return [row for row in csv.DictReader(file) if row.get(column)]


def checkpoint(path):
    return torch.load(path, weights_only=True)


def weights(path):
    return checkpoint(path)["state_dict"]
