"""Float32 products with a matrix that is kept in 16 bits, by FBGEMM.

One row spends its time waiting for the matrix, so half the bytes are faster. Many rows are slower this way.
"""

from typing import Any

import torch
from torch import Tensor


def supports(matrix: Tensor) -> bool:
    """Whether float16 holds these float32 weights, as it does those that were published in 16 bits."""
    return (
        matrix.dtype == torch.float32
        and torch.backends.quantized.engine in ("x86", "fbgemm")
        and hasattr(torch.ops.quantized, "linear_dynamic_fp16")
        and bool((matrix - matrix.half()).abs_().max() <= 2**-25)  # what underflow takes from tiny values
    )


def pack(matrix: Tensor) -> Any:
    return torch.ops.quantized.linear_prepack_fp16(matrix, None)


def linear(inputs: Tensor, packed: Any) -> Tensor:
    """With no gradient."""
    return torch.ops.quantized.linear_dynamic_fp16.default(inputs, packed)
