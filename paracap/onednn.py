"""Matrix products on a CPU by oneDNN, through the two private operators that `torch.compile` emits."""

import torch
from torch import Tensor, nn


def cpu_has_bfloat16() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def outruns_blas() -> bool:
    """MKL leaves AVX-512 unused on AMD's CPUs, so there oneDNN is twice as fast on large products too."""
    is_amd = "AMD" in str(torch.cpu.get_capabilities().get("cpu_name"))
    return is_amd and torch.backends.cpu.get_cpu_capability() == "AVX512"


def supports(matrix: Tensor) -> bool:
    """Whether the matrix is float32 or native bfloat16, on an x86 CPU with AVX."""
    return (
        matrix.is_cpu
        and (matrix.dtype == torch.float32 or (matrix.dtype == torch.bfloat16 and cpu_has_bfloat16()))
        and bool(torch.backends.mkldnn.enabled)
        and torch.backends.cpu.get_cpu_capability().startswith("AVX")
        and all(hasattr(torch.ops.mkldnn, name) for name in ("_reorder_linear_weight", "_linear_pointwise"))
    )


def pack(matrix: Tensor, rows: int) -> Tensor:
    """A copy in the layout that suits products with about this many `rows`."""
    return torch.ops.mkldnn._reorder_linear_weight(matrix, rows)


def linear(inputs: Tensor, matrix: Tensor, bias: Tensor | None = None, gelu: bool = False) -> Tensor:
    """With no gradient. `gelu` applies its tanh form to each block while that is still in the cache."""
    activation, form = ("gelu", "tanh") if gelu else ("none", "")
    return torch.ops.mkldnn._linear_pointwise.default(inputs, matrix, bias, activation, [], form)


class PackedLinear(nn.Module):
    """Stands in for a frozen `nn.Linear`."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype, rows: int, gelu: bool = False) -> None:
        super().__init__()
        self.weight = pack(layer.weight.detach().to(dtype), rows)
        self.bias = None if layer.bias is None else layer.bias.detach().to(dtype)
        self.gelu = gelu

    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs.to(self.weight.dtype), self.weight, self.bias, self.gelu)
