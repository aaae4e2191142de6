"""Where a network runs, and how exactly."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from paracap.errors import ParacapError
from paracap.onednn import cpu_has_bfloat16
from paracap.text.display import first_line

Device = str | torch.device | None


def choose_device(device: Device) -> torch.device:
    """The one that is named, or else a GPU if there is one."""
    try:
        return torch.empty(0, device=device or ("cuda" if torch.cuda.is_available() else "cpu")).device
    except (RuntimeError, AssertionError) as error:
        raise ParacapError(f"The device {device} cannot be used ({first_line(error)}). Try cpu.") from error


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """No autocast and no TF32, which keeps 10 of float32's 23 bits and is cuDNN's default."""
    backends: Any = torch.backends
    operators = [backends.cudnn.conv, backends.cuda.matmul, backends.mkldnn.conv, backends.mkldnn.matmul]
    before = [operator.fp32_precision for operator in operators]
    try:
        for operator in operators:
            operator.fp32_precision = "ieee"
        with torch.autocast(device.type, enabled=False):
            yield
    finally:
        for operator, precision in zip(operators, before, strict=True):
            operator.fp32_precision = precision


def has_bfloat16(device: torch.device) -> bool:
    """Whether its products are quicker than float32's. Where they are emulated, they are far slower."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and cpu_has_bfloat16()


def uses_bfloat16(wanted: bool | None, device: torch.device) -> bool:
    """As `wanted`, or by default where the device is built for it."""
    if wanted and not has_bfloat16(device):
        raise ParacapError(
            f"This {device.type} device is not built for bfloat16, which would only slow it down. "
            "Leave out --bfloat16."
        )
    return has_bfloat16(device) if wanted is None else wanted
