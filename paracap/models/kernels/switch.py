"""The switch between the plain layers and their tuned twins."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor

_cache: ContextVar[dict[Any, Any] | None] = ContextVar("pass_cache", default=None)


@contextmanager
def tuned(on: bool = True) -> Iterator[None]:
    """Take the tuned paths for one pass, in which no weight may change. Outside, all layers are plain."""
    token = _cache.set({} if on else None)
    try:
        yield
    finally:
        _cache.reset(token)


def is_tuned() -> bool:
    return _cache.get() is not None


def is_tuned_on_cpu(inputs: Tensor) -> bool:
    """Whether to replace what PyTorch does well on a GPU and slowly on a CPU."""
    return is_tuned() and inputs.is_cpu and not torch.is_autocast_enabled("cpu")


def pass_cache() -> dict[Any, Any]:
    """What the tuned pass under way keeps until its end."""
    cache = _cache.get()
    assert cache is not None
    return cache
