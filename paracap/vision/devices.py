"""Where a network runs."""

import torch

from paracap.errors import ParacapError
from paracap.text.display import first_line

Device = str | torch.device | None


def choose_device(device: Device) -> torch.device:
    """The one that is named, or else a GPU if there is one."""
    try:
        return torch.empty(0, device=device or ("cuda" if torch.cuda.is_available() else "cpu")).device
    except (RuntimeError, AssertionError) as error:
        raise ParacapError(f"The device {device} cannot be used ({first_line(error)}). Try cpu.") from error
