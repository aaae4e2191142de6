"""Training passes that must see the model as its decoders do."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import nn


@contextmanager
def without_dropout(model: nn.Module) -> Iterator[None]:
    """Switch dropout and BatchNorm off, so that a sample is scored as it was drawn.

    Recurrent layers stay in training mode, outside of which cuDNN refuses their backward pass.
    """
    modes = {module: module.training for module in model.modules()}
    rates = {module: module.dropout for module in modes if isinstance(module, nn.RNNBase)}
    for module in modes:
        module.training = module in rates
    for rnn in rates:
        rnn.dropout = 0.0
    try:
        yield
    finally:
        for module, mode in modes.items():
            module.training = mode
        for rnn, rate in rates.items():
            rnn.dropout = rate
