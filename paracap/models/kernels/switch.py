"""The switch between the plain layers and their tuned versions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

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
    return is_tuned() and inputs.is_cpu


class tuned_as:
    """Gives a method a fused version that the tuned pass calls in its place, with the same arguments.

    A subclass may have changed what the method builds on, so it keeps the plain one.
    """

    def __init__(self, fused: Callable[..., Any]) -> None:
        self.fused = fused

    def __call__(self, plain: Callable[..., Any]) -> Any:
        self.plain = plain
        return self

    def __set_name__(self, owner: type, name: str) -> None:
        @wraps(self.plain)
        def method(model: Any, *arguments: Any) -> Any:
            return (self.fused if is_tuned() and type(model) is owner else self.plain)(model, *arguments)

        setattr(owner, name, method)


def pass_cache() -> dict[Any, Any]:
    """What the tuned pass under way keeps until its end."""
    cache = _cache.get()
    assert cache is not None
    return cache
