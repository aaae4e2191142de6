"""Running recurrent layers over sequences of different lengths, with no work spent on padding."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from paracap.data.batch import Paragraphs
from paracap.decoding.states import slice_rows, take_rows


class Packing(NamedTuple):
    """Some runs of a batch's N real tokens, step by step, the longest run first, as in a PackedSequence."""

    tokens: Tensor  # [n] each packed token's place among the N
    ranks: Tensor  # [n] its run's place in `runs` and `rows`
    runs: Tensor  # [runs] each run's place in the batch's order of the runs
    rows: Tensor  # [runs] each run's paragraph
    last: Tensor  # [runs] where each run's last token is packed, in the batch's order of the runs
    batch_sizes: Tensor  # [steps] runs still going, on the CPU

    @property
    def mask(self) -> Tensor:
        """[runs, steps] the real tokens, were the runs padded in the batch's order."""
        return self.runs.argsort()[:, None] < self.batch_sizes.to(self.runs.device)

    def take(self, values: Tensor) -> Tensor:
        """[n, ...] these runs' entries of `values` [N, ...]."""
        return values.index_select(0, self.tokens)

    def final(self, outputs: Tensor) -> Tensor:
        """[runs, H] each run's last of the packed `outputs`, in the batch's order."""
        return outputs.index_select(0, self.last)


def by_paragraph(paragraphs: Paragraphs) -> Packing:
    """Each paragraph as one run."""
    return by_length(paragraphs.lengths)


def by_length(lengths: Tensor) -> Packing:
    """Runs that follow each other, of words or of sentences."""
    counts = lengths.cpu()
    return _pack(counts.cumsum(0) - counts, counts, torch.arange(len(counts)), lengths.device)


def by_sentence(paragraphs: Paragraphs) -> Packing:
    """Each sentence as one run."""
    return _pack(*_sentences(paragraphs)[:3], paragraphs.words.device)


def by_position(paragraphs: Paragraphs) -> list[Packing]:
    """One packing for all first sentences, one for all second sentences, and so on."""
    starts, lengths, rows, positions = _sentences(paragraphs)
    groups = (positions == position for position in range(int(positions.max()) + 1))
    return [_pack(starts[nth], lengths[nth], rows[nth], paragraphs.words.device) for nth in groups]


def _sentences(paragraphs: Paragraphs) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """[M] on the CPU: each sentence's first token, length, paragraph, and position in it."""
    lengths = paragraphs.sentence_lengths.cpu()
    rows, positions = paragraphs.sentence_mask.cpu().nonzero().unbind(1)
    return lengths.cumsum(0) - lengths, lengths, rows, positions


def _pack(starts: Tensor, lengths: Tensor, rows: Tensor, device: torch.device) -> Packing:
    order = lengths.argsort(descending=True, stable=True)
    going = torch.arange(int(lengths.max()))[:, None] < lengths[order]  # [steps, runs]
    steps, ranks = going.nonzero().unbind(1)
    batch_sizes = going.sum(1)
    return Packing(
        tokens=(starts[order][ranks] + steps).to(device),
        ranks=ranks.to(device),
        runs=order.to(device),
        rows=rows[order].to(device),
        last=((batch_sizes.cumsum(0) - batch_sizes)[lengths - 1] + order.argsort()).to(device),
        batch_sizes=batch_sizes,
    )


def in_token_order(outputs: Sequence[Tensor], packings: Sequence[Packing]) -> Tensor:
    """[N, ...] the outputs of packings that together hold every token, in the batch's order."""
    order = torch.cat([packing.tokens for packing in packings]).argsort()
    return torch.cat(list(outputs)).index_select(0, order)


def unroll(
    advance: Callable[..., tuple[Tensor, Any]], memory: Any, state: Any, packing: Packing, *inputs: Tensor
) -> Tensor:
    """[N, H] the outputs of `advance(memory, state, *inputs) -> (output, state)` along each run.

    Each of `inputs` is [N, ...]. `memory` and `state` have a row for each run, which is dropped at its end.
    """
    sizes = packing.batch_sizes.tolist()
    carried = take_rows((memory, state), packing.runs)
    outputs: list[Tensor] = []
    for now in zip(*(packing.take(one).split(sizes) for one in inputs), strict=True):
        if outputs and len(now[0]) < len(outputs[-1]):
            carried = slice_rows(carried, 0, len(now[0]))
        output, state = advance(*carried, *now)
        carried = (carried[0], state)
        outputs.append(output)
    return in_token_order(outputs, [packing])
