"""Selecting and merging the rows of memories and states, whatever they hold."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import torch
from torch import Tensor

from paracap.errors import ParacapError

Record = TypeVar("Record")


def map_tensors(function: Callable[..., Any], record: Any, *others: Any) -> Any:
    """Apply `function` to the matching tensors of records that are built alike.

    An object with `select_rows` counts as a tensor. None, a number or a string is the same for all rows.
    """
    if isinstance(record, Tensor) or hasattr(record, "select_rows"):
        return function(record, *others)
    if isinstance(record, tuple | list):
        parts = [map_tensors(function, *matching) for matching in zip(record, *others, strict=True)]
        return type(record)(*parts) if hasattr(record, "_fields") else type(record)(parts)
    if isinstance(record, dict):
        return {key: map_tensors(function, *(one[key] for one in (record, *others))) for key in record}
    if record is None or isinstance(record, int | float | str):
        return record
    raise ParacapError(
        f"A memory or state holds a {type(record).__name__}, whose rows cannot be selected. Use tensors in "
        "tuples, lists or dicts, or give it a method select_rows(rows)."
    )


def to_device(record: Record, device: torch.device) -> Record:
    return map_tensors(lambda tensor: tensor.to(device), record)


def take_rows(record: Record, rows: Tensor) -> Record:
    """A copy with these rows, which may repeat. Decoders ask nothing else of a model's state."""
    return map_tensors(
        lambda part: part.index_select(0, rows) if isinstance(part, Tensor) else part.select_rows(rows),
        record,
    )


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
