"""The least time that a machine needs for some matrix products: by its arithmetic, and by its memory."""

from collections.abc import Callable
from functools import partial

import torch
from clock import seconds
from torch.utils._python_dispatch import TorchDispatchMode

from paracap import onednn
from paracap.models.kernels.products import LARGE


def product_rate(device: torch.device, dtype: torch.dtype) -> float:
    """Operations a second in the fastest product of two large matrices: that of BLAS, or oneDNN's."""
    side = 1536 if device.type == "cpu" else 8192
    matrix = torch.rand(side, side, device=device, dtype=dtype)
    products = [partial(torch.mm, matrix, matrix, out=torch.empty_like(matrix))]
    if onednn.supports(matrix):
        products.append(partial(onednn.linear, matrix, onednn.pack(matrix, side)))
    return 2 * side**3 / _fastest(products, device)


def bandwidth(device: torch.device, size: int) -> float:
    """Bytes a second in reading `size` bytes over and over, as a word loop reads its weights."""
    matrix = torch.ones(size // 4096, 1024, device=device)
    readings = [matrix.sum, partial(torch.mv, matrix, matrix[0])]
    if onednn.supports(matrix):
        readings.append(partial(onednn.linear, matrix, matrix[:8]))
    return matrix.nbytes / _fastest(readings, device)


class LargeProducts(TorchDispatchMode):
    """Notes the operations and the bytes of each product with a matrix too large for a core's cache."""

    def __init__(self) -> None:
        super().__init__()
        self.products: list[tuple[int, int]] = []

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        result = operator(*arguments, **(keywords or {}))
        name = operator.overloadpacket.__name__
        if name in ("mm", "addmm", "_linear_pointwise"):
            factors = arguments[1:3] if name == "addmm" else arguments[:2]
            if (largest := max(one.numel() for one in factors)) >= LARGE:
                self.products.append((2 * result.numel() * factors[0].shape[-1], largest * result.itemsize))
        return result

    def waiting(self, rate: float, bytes_a_second: float) -> float:
        """The seconds by which reading the matrices outlasts multiplying with them."""
        return sum(max(size / bytes_a_second - operations / rate, 0) for operations, size in self.products)


def _fastest(works: list[Callable[[], object]], device: torch.device) -> float:
    return min(seconds(work, device) for work in works for _ in range(2))
