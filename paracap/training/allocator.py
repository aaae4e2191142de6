"""Keeping freed memory for the next step."""

import ctypes
import platform
from typing import Any

from pytorch_lightning import Callback

# From glibc's malloc.h
_TRIM_THRESHOLD, _MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """Stop glibc from handing a step's tensors back to the kernel, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_MAX, 0)
        libc.mallopt(_TRIM_THRESHOLD, 1 << 30)


class ReleaseFreedMemory(Callback):
    """Validation's tensors are larger than training's, so they would pile up on top of what was kept."""

    def on_validation_batch_start(self, *_: Any, **__: Any) -> None:
        if platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).malloc_trim(0)
