"""Progress bars on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

_FORMAT = "{desc} {n:,}/{total:,} |{bar}| {elapsed}<{remaining}"


@contextmanager
def progress_bar(
    title: str, total: int, *, done: int = 0, shown: bool = True
) -> Iterator[Callable[[], object]]:
    """Yield a function to call after each image."""
    # The delay keeps an empty bar from standing above an early error.
    with tqdm(
        desc=title, total=total, initial=done, disable=not shown, mininterval=1, delay=1, bar_format=_FORMAT
    ) as bar:
        yield bar.update
        bar.delay = 0  # A job that finished sooner still shows its count.
