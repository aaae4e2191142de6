"""An LSTM whose first input is a picture or a topic, and whose other inputs are words."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from paracap.models.layers import LSTM


class StackState(NamedTuple):
    hidden: Tensor  # [B, layers, H]
    cell: Tensor  # [B, layers, H]


class PrimedLSTM(nn.Module):
    """With `repeat_primer`, the primer also stands beside every word, so that it need not be remembered."""

    def __init__(self, input_size: int, hidden_size: int, layers: int, repeat_primer: bool) -> None:
        super().__init__()
        self.repeat_primer = repeat_primer
        self.lstm = LSTM(input_size * (1 + repeat_primer), hidden_size, layers, batch_first=True)

    def prime(self, primer: Tensor) -> StackState:
        """The state after `primer` [B, E]."""
        zeros = primer.new_zeros(len(primer), self.lstm.num_layers, self.lstm.hidden_size)
        return self.step(primer, primer, StackState(zeros, zeros))[1]

    def step(self, word: Tensor, primer: Tensor, state: StackState) -> tuple[Tensor, StackState]:
        """The output [B, H] and the state after `word` [B, E]."""
        output, hidden, cells = self._beside(word, primer), [], []
        for layer, weights in enumerate(self.lstm.all_weights):
            output, cell = torch.lstm_cell(output, (state.hidden[:, layer], state.cell[:, layer]), *weights)
            hidden.append(output)
            cells.append(cell)
        return output, StackState(torch.stack(hidden, 1), torch.stack(cells, 1))

    def read(self, words: Tensor, primer: Tensor) -> Tensor:
        """[B, T, H] the outputs after each of `words` [B, T, E]."""
        inputs = torch.cat([primer[:, None], words], 1)
        return self.lstm(self._beside(inputs, primer[:, None].expand_as(inputs)))[0][:, 1:]

    def _beside(self, inputs: Tensor, primer: Tensor) -> Tensor:
        return torch.cat([inputs, primer], -1) if self.repeat_primer else inputs
