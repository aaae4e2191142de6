"""Linear layers, and what is made of them."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from paracap.models.kernels.loop_linear import loop_linear
from paracap.models.kernels.products import FEW_ROWS
from paracap.models.kernels.switch import is_tuned_on_cpu


class Linear(nn.Linear):
    """PyTorch's, for a layer that is called at every word or sentence. Its tuned path is `loop_linear`."""

    def forward(self, input: Tensor) -> Tensor:
        return loop_linear(input, self.weight, self.bias)


def tied_linear(inputs: Tensor, embedding: nn.Embedding, bias: Tensor) -> Tensor:
    """An output layer whose weights are the word embeddings."""
    return loop_linear(inputs, embedding.weight, bias)


class Dropout(nn.Dropout):
    """PyTorch's, but the tuned pass draws a CPU's mask as uniform numbers, which is several times faster."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and 0 < self.p < 1 and is_tuned_on_cpu(input)):
            return super().forward(input)
        return input * torch.rand_like(input, dtype=torch.float32).ge_(self.p).div_(1 - self.p).type_as(input)


def mlp(inputs: int, outputs: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(Linear(inputs, outputs), nn.ReLU(), Dropout(dropout), Linear(outputs, outputs))


def zipf_head(size: int, words: int) -> nn.Linear:
    """An LSTM's output layer that starts near the words' frequencies, which a vocabulary is sorted by.

    From a uniform start, an LSTM saturates its gates to supply them, and takes epochs to recover.
    """
    head = Linear(size, words)
    head.bias.data = -1.3 * torch.log(torch.arange(words) + 3.0)
    return head


def project_words(words: Tensor, embed: nn.Module, project: Callable[[Tensor], Tensor]) -> Tensor:
    """`project(embed(words))`. Many rows of a batch write the same word, which a CPU then projects once."""
    if embed.training or len(words) <= FEW_ROWS or not is_tuned_on_cpu(words):
        return project(embed(words))
    distinct, places = words.unique(return_inverse=True)
    return project(embed(distinct)).index_select(0, places)
