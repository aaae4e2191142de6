"""A frozen vision transformer on a CPU, where it takes most of a photo's time."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from paracap import onednn

_ROWS = 1024  # patches, for the choice of a layout
_ATTENTION = "paracap_by_head"


def tune(model: Any, dtype: torch.dtype) -> None:
    """Pack the weights of the connector and of SigLIP's or CLIP's encoder, in place. Others stay plain."""
    tower = model.get_encoder("image")
    layers = getattr(getattr(tower, "encoder", None), "layers", None)
    if layers is None or not onednn.supports(torch.empty(0, dtype=dtype, device=tower.device)):
        return
    fuses_gelu = tower.config.hidden_act == "gelu_pytorch_tanh"
    parts = [layers, *(part for part in model.children() if part is not tower)]
    for block in [block for part in parts for block in part.modules()]:
        for name, linear in block.named_children():
            if type(linear) is nn.Linear:
                gelu = fuses_gelu and name == "fc1"
                setattr(block, name, onednn.PackedLinear(linear, dtype, _ROWS, gelu))
                if gelu:
                    block.activation_fn = nn.Identity()
    if onednn.outruns_blas():
        AttentionInterface.register(_ATTENTION, _attend_by_head)
        tower.set_attn_implementation(_ATTENTION)


def _attend_by_head(
    module: nn.Module, queries: Tensor, keys: Tensor, values: Tensor, mask: None, scaling: float, **_: Any
) -> tuple[Tensor, None]:
    """[B, T, heads, d] from [B, heads, T, d]. PyTorch's fused attention would multiply by BLAS."""
    heads = (part.flatten(0, 1).contiguous() for part in (queries * scaling, keys, values))
    attended = [
        onednn.linear(onednn.linear(query, key).softmax(1), value.T)
        for query, key, value in zip(*heads, strict=True)
    ]
    return torch.stack(attended).view(queries.shape).transpose(1, 2), None
