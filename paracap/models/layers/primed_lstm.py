"""An LSTM whose first input is a picture or a topic, and whose other inputs are words."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from paracap.models.kernels.loop_linear import loop_linear
from paracap.models.kernels.packing import Packing, unroll
from paracap.models.kernels.switch import is_tuned_on_cpu
from paracap.models.layers.lstm import LSTM, LstmState
from paracap.models.layers.regions import at_mask


class Primed(NamedTuple):
    gates: Tensor  # [B, 4H] the part of the first layer's gates that is the same at every word
    layers: tuple[LstmState, ...]


class PrimedLSTM(nn.Module):
    """With `repeat_primer`, the primer also stands beside every word, so that it need not be remembered."""

    def __init__(self, input_size: int, hidden_size: int, layers: int, repeat_primer: bool) -> None:
        super().__init__()
        self.input_size = input_size
        self.repeat_primer = repeat_primer
        self.lstm = LSTM(input_size * (1 + repeat_primer), hidden_size, layers, batch_first=True)

    def blank(self, like: Tensor) -> Primed:
        """A state of zeros, with a row for each of `like`."""
        size = self.lstm.hidden_size
        layers = (LstmState.zeros(like, size),) * self.lstm.num_layers
        return Primed(like.new_zeros(len(like), 4 * size), layers)

    def prime(self, primer: Tensor) -> Primed:
        """The state after `primer` [B, E]."""
        state = self.blank(primer.to(self.lstm.all_weights[0][0].dtype))  # autocast would round the cell
        if self.repeat_primer:
            columns = (self.input_size, 2 * self.input_size)
            state = state._replace(gates=loop_linear(primer, self.lstm.all_weights[0][0], columns=columns))
        return self.step(primer, state)[1]

    def step(self, word: Tensor, state: Primed) -> tuple[Tensor, Primed]:
        """The output [B, H] and the state after `word` [B, E]."""
        output, layers = self._advance(state.gates, state.layers, self._word_gates(word))
        return output, Primed(state.gates, layers)

    def read(self, words: Tensor, primers: Tensor, packing: Packing) -> Tensor:
        """[N, H] the outputs after each of `words` [N, E]. `primers` has a row for each run."""
        if is_tuned_on_cpu(words):
            return unroll(self._advance, *self.prime(primers), packing, self._word_gates(words))
        # PyTorch's own, which is cuDNN's on a GPU
        mask = packing.mask
        inputs = torch.cat([primers[:, None], at_mask(words, mask)], 1)
        if self.repeat_primer:
            inputs = torch.cat([inputs, primers[:, None].expand_as(inputs)], 2)
        return self.lstm(inputs)[0][:, 1:][mask]

    def _word_gates(self, words: Tensor) -> Tensor:
        weight, _, bias, _ = self.lstm.all_weights[0]
        return loop_linear(words, weight, bias, (0, self.input_size) if self.repeat_primer else None)

    def _advance(
        self, primer_gates: Tensor, layers: tuple[LstmState, ...], word_gates: Tensor
    ) -> tuple[Tensor, tuple[LstmState, ...]]:
        after: list[LstmState] = []
        for state, weights in zip(layers, self.lstm.all_weights, strict=True):
            input_weight, hidden_weight, input_bias, hidden_bias = weights
            given = (
                loop_linear(after[-1].hidden, input_weight, input_bias)
                if after
                else word_gates + primer_gates
            )
            after.append(state.advanced(given + loop_linear(state.hidden, hidden_weight, hidden_bias)))
        return after[-1].hidden, tuple(after)
