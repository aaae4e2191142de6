"""Fetching a repository of huggingface.co, with a plain reason where that fails."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from paracap.errors import ParacapError
from paracap.text.display import first_line

UNNAMED_FOLDER = "a local folder"  # stands for its path in what is shared


class _LateBar(tqdm):
    """None for what is in the cache. tqdm's `delay` alone does not hold for a new description."""

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if self.format_dict["elapsed"] > 2:
            super().display(msg, pos)


@contextmanager
def needing_the_extra(purpose: str, extra: str = "photos") -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ParacapError(
            f"a library for {purpose} is missing ({first_line(error)}); "
            f"install paracap's {extra} extra: pip install '.[{extra}]' in its checkout"
        ) from error


def full_name(name: str | os.PathLike[str]) -> str:
    """A hub id, or a folder by its whole path, so that a checkpoint finds it from anywhere."""
    if name == UNNAMED_FOLDER:
        raise ParacapError(
            "this model was built on weights in a local folder; give their copy as --extractor"
        )
    path = Path(name).expanduser()
    if path.is_dir():
        return str(path.resolve())
    if path.exists() or path.is_absolute() or os.fspath(name).startswith("."):
        raise ParacapError(f"{name} is not a folder; name the model's, with --extractor if it has moved")
    return os.fspath(name)


def snapshot(name: str, revision: str | None, patterns: Sequence[str]) -> Path:
    """The folder of these files in the hub's cache, which is named after the commit."""
    with needing_the_extra("the model hub"):
        from huggingface_hub import snapshot_download
        from huggingface_hub.errors import GatedRepoError
    try:
        bar: Any = partial(_LateBar, delay=2)
        return Path(snapshot_download(name, revision=revision, allow_patterns=list(patterns), tqdm_class=bar))
    except GatedRepoError as error:
        raise ParacapError(
            f"{name} is gated; accept its terms at https://huggingface.co/{name}, then run `hf auth login`"
        ) from error
    except Exception as error:  # The hub's client raises those of its HTTP library too.
        raise ParacapError(
            f"{name} is no folder, and could not be fetched from huggingface.co ({first_line(error)}); "
            "check the name and the connection, or name the folder of a copy"
        ) from error
