"""The teacher-forced loop of Up-Down and CAE-LSTM as one autograd node.

Both are a lower LSTM, attention, and an upper LSTM. Autograd would run over a hundred small operations for
each word. Here all that need not wait for a neighbouring step is done for all words at once, outside the
loop. `advance` in each model's file is the definition, and tests hold this to it.
"""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn.utils.rnn import pad_sequence

from paracap.data.batch import Paragraphs
from paracap.decoding.states import take_rows
from paracap.models.kernels.loop_linear import LoopWeight, Shared, loop_weight
from paracap.models.kernels.packing import by_paragraph, in_token_order
from paracap.text.vocabulary import END


def fused_updown(model: Any, memory: Any, state: Any, paragraphs: Paragraphs, word_gates: Tensor) -> Tensor:
    """The fused version of `UpDown.read`."""
    given = _Given(word_gates + memory.mean_gates.index_select(0, paragraphs.token_rows))
    return _read(model.attending_gates, model.attend, model.language_gates, memory.regions, given, paragraphs)


def fused_teb(model: Any, memory: Any, state: Any, paragraphs: Paragraphs, word_gates: Tensor) -> Tensor:
    """The fused version of `Teb.read`."""
    lower, upper = take_rows((memory.mean_gates, memory.bank_gates), paragraphs.token_rows)
    layers = (model.attending_gates, model.attend, model.language_gates)
    return _read(*layers, memory.regions, _Given(word_gates + lower, upper), paragraphs)


def fused_cae_lstm(
    model: Any, memory: Any, levels: Any, paragraphs: Paragraphs, word_gates: Tensor
) -> Tensor:
    """The fused version of `CaeLstm.read`."""
    given = _Given(
        lower_gates=word_gates + memory.scene.mean_gates.index_select(0, paragraphs.token_rows),
        upper_gates=paragraphs.at_tokens(memory.topic_gates),
        query=paragraphs.at_tokens(memory.topics @ model.attend.query.weight[:, model.hidden_size :].T),
        goes_on=(paragraphs.previous != END)[paragraphs.mask][:, None],
    )
    layers = (model.paragraph_gates, model.attend, model.sentence_gates)
    return _read(*layers, memory.scene.regions, given, paragraphs)


class _Given(NamedTuple):
    """What is known of each token before the loop."""

    lower_gates: Tensor  # [N, 4H]
    upper_gates: Tensor | None = None  # [N, 4H]
    query: Tensor | None = None  # [N, A]
    goes_on: Tensor | None = None  # [N, 1] False zeroes the upper LSTM before the token


def _read(
    lower: nn.Linear,
    attend: Any,
    upper: nn.Linear,
    regions: tuple[Tensor, Tensor, Tensor],
    given: _Given,
    paragraphs: Paragraphs,
) -> Tensor:
    """[N, H] the upper LSTM's outputs, from states of zero.

    `lower` reads [upper state, lower state], the attention's query begins with the lower state, and `upper`
    reads [attended region, lower state, upper state].
    """
    packing = by_paragraph(paragraphs)
    columns = None if given.query is None else (0, lower.in_features // 2)
    layers = (
        loop_weight(lower.weight, lower.bias),
        loop_weight(attend.query.weight, columns=columns),
        loop_weight(upper.weight, upper.bias),
    )
    values, keys, mask = take_rows(regions, packing.runs)
    *summands, goes_on = take_rows(given, packing.tokens)
    # Under autocast only the products with the three weights are in low precision.
    score = attend.score.weight[0]
    tensors = [None if one is None else one.to(score.dtype) for one in (values, keys, score, *summands)]
    fixed = _Fixed(*layers, mask, goes_on, packing.batch_sizes.tolist())
    with torch.autocast(values.device.type, enabled=False):
        outputs = _Loop.apply(fixed, *tensors, *(layer.anchor for layer in layers))
    return in_token_order([outputs], [packing])


class _Fixed(NamedTuple):
    """What takes no gradient through the node. The weights take theirs from their notes."""

    lower: Shared
    query: Shared
    upper: Shared
    mask: Tensor  # [B, R]
    goes_on: Tensor | None  # [n, 1]
    sizes: list[int]  # rows at each step

    @property
    def weights(self) -> tuple[LoopWeight, LoopWeight, LoopWeight]:
        return self.lower.weight, self.query.weight, self.upper.weight

    def by_step(self, packed: Tensor | None) -> Any:
        return [None] * len(self.sizes) if packed is None else packed.split(self.sizes)


class _Cells:
    """One LSTM's values at every step."""

    def __init__(self, gates: Tensor, sizes: list[int]) -> None:
        self.gates, self.sizes = gates, sizes  # [n, 4H] summed, and then squashed, in place
        size = gates.shape[1] // 4
        self.squashed = gates.new_empty(len(gates), size)  # tanh of the cell
        self.earlier: list[Tensor] = []  # the cell before each step
        columns = (gates, gates[:, : 2 * size], *gates.chunk(4, 1), self.squashed)
        self.steps = list(zip(*(column.split(sizes) for column in columns), strict=True))

    def advance(self, step: int, recurrent: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        gates, input_and_forget, input_gate, forget_gate, candidate, output_gate, squashed = self.steps[step]
        gates.add_(recurrent)
        input_and_forget.sigmoid_()
        self.earlier.append(cell)
        cell = (forget_gate * cell).addcmul_(input_gate, candidate.tanh_())
        return output_gate.sigmoid_() * torch.tanh(cell, out=squashed), cell


class _CellGradients:
    """The backward pass of `_Cells`. All slopes are known before it starts."""

    def __init__(self, cells: _Cells, goes_on: Tensor | None) -> None:
        input_gate, forget_gate, candidate, output_gate = cells.gates.chunk(4, 1)
        self.gates = torch.empty_like(cells.gates)  # [n, 4H] the slopes, and then the gradients
        slopes = self.gates.unflatten(1, (4, -1))
        sigmoid_slope, tanh_slope = torch.ops.aten.sigmoid_backward, torch.ops.aten.tanh_backward
        sigmoid_slope(candidate, input_gate, grad_input=slopes[:, 0])
        sigmoid_slope(torch.cat(cells.earlier), forget_gate, grad_input=slopes[:, 1])
        tanh_slope(input_gate, candidate, grad_input=slopes[:, 2])
        sigmoid_slope(cells.squashed, output_gate, grad_input=slopes[:, 3])
        carried = forget_gate if goes_on is None else forget_gate * goes_on
        columns = (self.gates, slopes[:, :3], slopes[:, 3], tanh_slope(output_gate, cells.squashed), carried)
        self.steps = list(zip(*(column.split(cells.sizes) for column in columns), strict=True))
        self.cell_grad = forget_gate.new_zeros(cells.sizes[0], forget_gate.shape[1])

    def backward_step(self, step: int, hidden_grad: Tensor) -> Tensor:
        """The gradient of the step's gates."""
        gates, into_cell, output_gate, out_of_cell, carried = self.steps[step]
        cell_grad = self.cell_grad[: len(gates)].addcmul_(hidden_grad, out_of_cell)
        into_cell.mul_(cell_grad[:, None])
        output_gate.mul_(hidden_grad)
        cell_grad.mul_(carried)
        return gates


class _Loop(torch.autograd.Function):
    """Attention scores are 2w · sigmoid(2x), which is w · tanh x but for a constant, and faster."""

    @staticmethod
    def forward(
        ctx: Any,
        fixed: _Fixed,
        values: Tensor,
        keys: Tensor,
        score: Tensor,
        lower_gates: Tensor,
        upper_gates: Tensor | None,
        queries: Tensor | None,
        *anchors: Tensor,
    ) -> Tensor:
        lower_weight, query_weight, upper_weight = fixed.weights
        for weight in fixed.weights:
            weight.times.expect(len(fixed.sizes))
        lower = _Cells(lower_gates.clone(), fixed.sizes)
        upper = _Cells(
            torch.zeros_like(lower_gates) if upper_gates is None else upper_gates.clone(), fixed.sizes
        )
        ctx.save_for_backward(values, score)
        keys, score = 2 * keys, 2 * score
        padding = score.new_zeros(fixed.mask.shape).masked_fill_(~fixed.mask, -math.inf)
        low = low_cell = up = up_cell = score.new_zeros(len(keys), lower_gates.shape[1] // 4)
        record, outputs = [], []
        for step, (rows, given_query, goes_on) in enumerate(
            zip(fixed.sizes, fixed.by_step(queries), fixed.by_step(fixed.goes_on), strict=True)
        ):
            if rows < len(low):
                low, low_cell, up, up_cell, keys, values, padding = (
                    one[:rows] for one in (low, low_cell, up, up_cell, keys, values, padding)
                )
            if goes_on is not None:
                up, up_cell = up * goes_on, up_cell * goes_on
            lower_input = torch.cat([up, low], 1)
            low, low_cell = lower.advance(step, lower_weight.times(lower_input, fixed.lower.bias), low_cell)

            query = query_weight.times(low) if given_query is None else query_weight.times(low) + given_query
            squashed = torch.add(keys, query[:, None], alpha=2).sigmoid_()  # [rows, R, A]
            attention = (squashed @ score).add_(padding).softmax(1)[:, None]
            upper_input = torch.cat([torch.bmm(attention, values)[:, 0], low, up], 1)
            up, up_cell = upper.advance(step, upper_weight.times(upper_input, fixed.upper.bias), up_cell)
            record.append((lower_input, low, upper_input, attention, squashed))
            outputs.append(up)
        ctx.fixed, ctx.cells, ctx.record = fixed, (lower, upper), record
        return torch.cat(outputs)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, output_grad: Tensor) -> tuple[Tensor | None, ...]:
        fixed, (values, score) = ctx.fixed, ctx.saved_tensors
        lower_weight, query_weight, upper_weight = fixed.weights
        for weight in fixed.weights:
            weight.times_transposed.expect(len(fixed.sizes))
        lower, upper = _CellGradients(ctx.cells[0], None), _CellGradients(ctx.cells[1], fixed.goes_on)
        *inputs, attentions, all_squashed = zip(*ctx.record, strict=True)
        size = output_grad.shape[1]
        up_grads = fixed.by_step(output_grad.clone(memory_format=torch.contiguous_format))
        low_grads, goes_on = fixed.by_step(torch.zeros_like(output_grad)), fixed.by_step(fixed.goes_on)
        query_grad = score.new_empty(len(output_grad), len(score))
        query_grads = fixed.by_step(query_grad)
        keys_grad, score_grad = torch.zeros_like(all_squashed[0]), torch.zeros_like(score)
        slope, attended_grads = 4 * score, []
        for step in reversed(range(len(fixed.sizes))):
            rows, squashed, attention = fixed.sizes[step], all_squashed[step], attentions[step]
            upper_grad = upper_weight.times_transposed(upper.backward_step(step, up_grads[step])).to(
                score.dtype
            )
            attended_grad, low_grad, up_grad = upper_grad.split_with_sizes([values.shape[2], size, size], 1)
            attended_grads.append(attended_grad)

            attention_grad = torch.bmm(attended_grad[:, None], values[:rows].mT)
            weighted = attention_grad.mul_(attention)
            scores_grad = weighted.addcmul_(attention, weighted.sum(2, keepdim=True), value=-1)  # softmax
            score_grad.addmv_(squashed.flatten(0, 1).T, scores_grad.flatten())
            summed_grad = torch.ops.aten.sigmoid_backward(scores_grad.mT, squashed)  # but for `slope`
            keys_grad[:rows].add_(summed_grad)
            torch.mul(summed_grad.sum(1), slope, out=query_grads[step])

            low_grads[step].add_(low_grad).add_(query_weight.times_transposed(query_grads[step]))
            gates_grad = lower.backward_step(step, low_grads[step])
            if step:
                more_up_grad, low_grad = lower_weight.times_transposed(gates_grad).chunk(2, 1)
                up_grad.add_(more_up_grad)
                up_grads[step - 1][:rows].add_(up_grad if goes_on[step] is None else up_grad * goes_on[step])
                low_grads[step - 1][:rows].add_(low_grad)

        grads = (lower.gates, query_grad, upper.gates)
        anchor_grads = [
            weight.note(torch.cat(own), grad) if wanted else None
            for weight, own, grad, wanted in zip(
                fixed.weights, inputs, grads, ctx.needs_input_grad[7:], strict=True
            )
        ]
        attended_grad = pad_sequence(attended_grads[::-1])  # [B, steps, region size]
        values_grad = pad_sequence(list(attentions))[:, :, 0].mT @ attended_grad
        every = (values_grad, keys_grad.mul_(slope), 2 * score_grad, lower.gates, upper.gates, query_grad)
        needed = (
            grad if wanted else None for grad, wanted in zip(every, ctx.needs_input_grad[1:7], strict=True)
        )
        return None, *needed, *anchor_grads
