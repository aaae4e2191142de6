"""Working on the next items while the caller is busy with this one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

Result = TypeVar("Result")


def ahead(submit: Callable[[Any], Future[Result]], items: Iterable[Any], count: int) -> Iterator[Result]:
    """The results in order. Unlike `Executor.map`, it holds only `count` more than it has given."""
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(submit(item))
            if len(pending) > count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
