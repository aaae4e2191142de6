"""Linear layers, and what is made of them."""

import torch
from torch import Tensor, nn

from paracap.models.kernels.loop_linear import loop_linear


class Linear(nn.Linear):
    """PyTorch's, for a layer that is called at every word or sentence. Its tuned path is `loop_linear`."""

    def forward(self, input: Tensor) -> Tensor:
        return loop_linear(input, self.weight, self.bias)


def tied_linear(inputs: Tensor, embedding: nn.Embedding, bias: Tensor) -> Tensor:
    """An output layer whose weights are the word embeddings."""
    return loop_linear(inputs, embedding.weight, bias)


def mlp(inputs: int, outputs: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(Linear(inputs, outputs), nn.ReLU(), nn.Dropout(dropout), Linear(outputs, outputs))


def zipf_head(size: int, words: int) -> nn.Linear:
    """An LSTM's output layer that starts near the words' frequencies, which a vocabulary is sorted by.

    From a uniform start, an LSTM saturates its gates to supply them, and takes epochs to recover.
    """
    head = Linear(size, words)
    head.bias.data = -1.3 * torch.log(torch.arange(words) + 3.0)
    return head
