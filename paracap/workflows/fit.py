"""`paracap.fit`: the `fit` command as a call."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.metrics.base import Metric
from paracap.text.display import quoted
from paracap.training.command_line import run_command
from paracap.workflows.default_data import default_store


def fit(
    *recipes: str | Path,
    data: Store | str | Path | None = None,
    out: str | Path | None = None,
    init_from: str | Path | None = None,
    ckpt_path: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Path:
    """Train as `paracap fit` does, and return the run's folder.

    Args:
        recipes: Experiment files or shipped recipes' names. Later ones overrule earlier ones.
        data: The store.
        out: The run's folder.
        init_from: A checkpoint whose weights the run starts from.
        ckpt_path: A `last.ckpt` to resume.
        settings: Further flags without their dashes, such as `{"trainer.max_epochs": 5}`.
    """
    store = data.path if isinstance(data, Store) else data
    paths = {"data.path": store, "out": out, "init_from": init_from, "ckpt_path": ckpt_path}
    flags = {name: str(path) for name, path in paths.items() if path is not None} | dict(settings or {})
    args = [f"--config={recipe}" for recipe in recipes]
    args += [
        f"--{name}={value if isinstance(value, str | Path | float) else json.dumps(value, default=_plain)}"
        for name, value in flags.items()
    ]
    return run_command(["fit", *args], default_store)


def _plain(value: object) -> Any:
    """Each phase and each process makes its own objects from the settings."""
    if isinstance(value, Metric):
        return value.spec()
    if isinstance(value, Path):
        return str(value)
    raise ParacapError(f"{quoted(value)} is among the settings, which hold only plain values and metrics.")
