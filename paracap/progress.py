"""Progress on standard error: a bar in a terminal or notebook, a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LINES = 15


@contextmanager
def progress_bar(
    title: str, total: int, *, done: int = 0, shown: bool = True
) -> Iterator[Callable[[], None]]:
    """Give a function to call after each image."""
    if not shown:
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    if console.is_terminal or console.is_jupyter:
        with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as bar:
            task = bar.add_task(title, total=total, completed=done)
            yield lambda: bar.advance(task)
        return

    last_line = time.monotonic()

    def advance() -> None:
        nonlocal done, last_line
        done += 1
        if done == total or time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            print(f"{title} {done:,}/{total:,}", file=sys.stderr, flush=True)
            last_line = time.monotonic()

    yield advance
