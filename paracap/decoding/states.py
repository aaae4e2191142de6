"""Picking and merging the rows of memories and states, whatever they hold."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import torch
from torch import Tensor

Record = TypeVar("Record")


def map_tensors(function: Callable[..., Tensor], record: Record, *others: Record) -> Record:
    """Apply `function` to the matching tensors of records that are built alike."""
    if isinstance(record, Tensor):
        return function(record, *others)  # type: ignore[return-value]
    if not isinstance(record, tuple):
        return record
    parts = [map_tensors(function, *matching) for matching in zip(record, *others, strict=True)]
    return type(record)(*parts) if hasattr(record, "_fields") else tuple(parts)  # type: ignore[return-value]


def take_rows(record: Record, rows: Tensor) -> Record:
    return map_tensors(lambda tensor: tensor.index_select(0, rows), record)


def put_rows(whole: Record, rows: Tensor, part: Record) -> Record:
    """`whole` with `part` in place of its `rows`."""
    return map_tensors(lambda old, new: old.index_copy(0, rows, new.to(old.dtype)), whole, part)


def slice_rows(record: Record, start: int, stop: int) -> Record:
    return map_tensors(lambda tensor: tensor[start:stop], record)


def split_rows(record: Record, counts: Sequence[int]) -> list[Record]:
    """Neighbouring rows, as many in each part as `counts` says."""
    if len(counts) == 1:
        return [record]
    return [slice_rows(record, *bounds) for bounds in pairwise(accumulate(counts, initial=0))]


def repeat_rows(record: Record, times: int) -> Record:
    """Each row `times` times, side by side."""
    return map_tensors(lambda tensor: tensor.repeat_interleave(times, 0), record) if times > 1 else record


def join_rows(records: Sequence[Record]) -> Record:
    """The rows of all records. Tensors that have grown with the paragraph are padded with zeros."""

    def join(*tensors: Tensor) -> Tensor:
        shape = [max(sizes) for sizes in zip(*(tensor.shape for tensor in tensors), strict=True)]
        joined = tensors[-1].new_zeros(sum(map(len, tensors)), *shape[1:])
        for part, tensor in zip(joined.split([len(tensor) for tensor in tensors]), tensors, strict=True):
            part[tuple(map(slice, tensor.shape))] = tensor
        return joined

    return map_tensors(join, *records)


def update_rows(
    chosen: Tensor, update: Callable[[Any, Record], Record], memory: Any, state: Record
) -> Record:
    """`update(memory, state)` in the rows where `chosen` [B] is True, and `state` in the others."""
    if chosen.device.type != "cpu":
        # Finding the rows would make the host wait for the device at every word.
        return choose_rows(chosen, update(memory, state), state)
    rows = chosen.nonzero()[:, 0]
    if len(rows) == 0:
        return state
    return put_rows(state, rows, update(take_rows(memory, rows), take_rows(state, rows)))


def choose_rows(chosen: Tensor, first: Record, second: Record) -> Record:
    """The rows of `first` where `chosen` [B] is True, and of `second` elsewhere."""
    return map_tensors(lambda a, b: torch.where(chosen.view(-1, *[1] * (a.dim() - 1)), a, b), first, second)
