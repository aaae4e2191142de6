"""Keeping PyTorch's recurrent layers out of autocast."""

from typing import Any

import torch
from torch import nn


class FullPrecision(nn.RNNBase):
    """Runs in the type of its weights.

    Under any autocast, bfloat16's too, cuDNN computes an RNN in float16, and many CPUs have no bfloat16 LSTM.
    """

    def forward(self, input: Any, hx: Any = None) -> Any:
        weight = self.all_weights[0][0]
        with torch.autocast(weight.device.type, enabled=False):
            return super().forward(input.to(weight.dtype), hx)
