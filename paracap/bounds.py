"""The allowed range of a setting, declared in its type. Each limit is far above real use."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from inspect import signature
from numbers import Real
from typing import Annotated, Any, NamedTuple, get_args

from paracap.errors import ParacapError


class Range(NamedTuple):
    text: str
    holds: Callable[[Any], bool]


class Limit(NamedTuple):
    most: float


_AT_LEAST_0 = Range("at least 0", lambda value: value >= 0)
_FINITE = Range("finite", lambda value: value != math.inf)

Count = Annotated[int, Range("at least 1", lambda value: value >= 1), _FINITE, Limit(sys.maxsize)]
Natural = Annotated[int, _AT_LEAST_0, _FINITE]
Weight = Annotated[float, _AT_LEAST_0, _FINITE]
Penalty = Annotated[float, _AT_LEAST_0._replace(text="at least 0, or inf")]
Positive = Annotated[float, Range("above 0", lambda value: value > 0), _FINITE]
Share = Annotated[float, Range("from 0 to below 1", lambda value: 0 <= value < 1)]
Temperature = Annotated[Positive, Limit(1_000)]
Width = Annotated[Count, Limit(16_384)]  # of a layer
Samples = Annotated[Count, Limit(10_000)]  # for an image
SentenceCount = Annotated[Count, Limit(1_000)]  # of a paragraph
WordCount = Annotated[Count, Limit(10_000)]  # of a sentence


def require(kind: Any, **settings: Any) -> None:
    """Refuse a number outside the bounds of the type `kind`. Other values, such as None, pass."""
    for name, value in settings.items():
        for bound in _bounds(kind) if isinstance(value, Real) else ():
            if isinstance(bound, Range) and not bound.holds(value):
                raise ParacapError(f"{name} must be {bound.text}, not {value}.")
            if isinstance(bound, Limit) and value > bound.most:
                raise ParacapError(
                    f"{name} is {value:,}, above the limit of {bound.most:,}. Choose a smaller one."
                )


def check_bounds(call: Callable, values: Mapping[str, Any]) -> None:
    """`require` for each parameter of a function or class, by its annotation."""
    for name, parameter in signature(call).parameters.items():
        require(parameter.annotation, **{name: values.get(name)})


def _bounds(kind: Any) -> Iterator[Any]:
    """The narrowest limit comes first, to be the one that is named."""
    own = getattr(kind, "__metadata__", ())
    yield from sorted(own, key=lambda bound: getattr(bound, "most", -1))
    for alternative in () if own else get_args(kind):
        yield from _bounds(alternative)
