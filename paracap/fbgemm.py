"""Float32 products with frozen weights that stay in 16 bits, through two private operators of torch.

A decoder reads every weight for each token, so on a CPU half the bytes take about half the time.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import torch
from torch import Tensor, nn


def supports(matrix: Tensor) -> bool:
    """Whether it is on an x86 CPU and was saved in 16 bits. float16 holds such weights to within 3e-8."""
    sample = matrix.diagonal().float()
    return (
        matrix.is_cpu
        and torch.backends.quantized.engine in ("x86", "fbgemm")
        and hasattr(torch.ops.quantized, "linear_dynamic_fp16")
        and bool(sample.any())
        and any(sample.equal(sample.to(short).float()) for short in (torch.bfloat16, torch.float16))
    )


class HalfProduct:
    """`linear` with one matrix [out, in], and no gradient."""

    def __init__(self, matrix: Tensor, bias: Tensor | None = None) -> None:
        bias = None if bias is None else bias.detach().float()
        self.packed = torch.ops.quantized.linear_prepack_fp16(matrix.detach().float(), bias)

    def __call__(self, inputs: Tensor) -> Tensor:
        return torch.ops.quantized.linear_dynamic_fp16(inputs, self.packed)


class HalfLinear(nn.Module):
    """Stands in for a frozen `nn.Linear` in float32."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.saved, self.bias = layer.weight.detach(), layer.bias
        self.product = HalfProduct(layer.weight, layer.bias)
        self.register_state_dict_post_hook(_add_weight)

    @cached_property
    def weight(self) -> Tensor:
        """For a model that reads its layer's weight."""
        return self.saved.float()

    def forward(self, inputs: Tensor) -> Tensor:
        return self.product(inputs.float())


def _add_weight(layer: HalfLinear, state: dict[str, Tensor], prefix: str, metadata: object) -> None:
    state[f"{prefix}weight"] = layer.saved.float()


def to_float32(model: nn.Module, plain: nn.Module) -> None:
    """As `model.float()`, but with a `HalfLinear` wherever one can stand outside its part `plain`."""
    left = set(plain.modules())
    layers = {
        name: one
        for name, one in model.named_modules()
        if type(one) is nn.Linear and one not in left and supports(one.weight)
    }
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:  # The operator packs on one thread.
        for name, half in zip(layers, pool.map(HalfLinear, layers.values()), strict=True):
            model.set_submodule(name, half)
    model.float()
