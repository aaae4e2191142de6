"""A command's flags are a library call's parameters, with their types, their defaults and their `Args`.

jsonargparse does this for `fit`. It would read a name such as `null` as YAML, and slow the start of `score`.
"""

import os
from argparse import SUPPRESS, BooleanOptionalAction, _ActionsContainer
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from inspect import Parameter, signature
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from docstring_parser import google

from paracap.decoding.settings import Decoding


def add_flags(
    parser: _ActionsContainer,
    *calls: Callable,
    positional: str | None = None,
    skip: Collection[str] = (),
    own_defaults: bool = True,
) -> None:
    """Add a flag for each parameter. One that is not typed stays out of the result, so its default applies.

    Args:
        parser: The command's parser, or a group of its flags.
        calls: A function, and the classes that take its `**keywords`.
        positional: The parameter that is given without a flag.
        skip: The parameters that get no flag.
        own_defaults: False where the defaults come from elsewhere, such as a checkpoint.
    """
    parameters = {name: one for call in calls for name, one in signature(call).parameters.items()}
    entries = [entry for call in calls for entry in google.parse(call.__doc__).params]
    helps = {name.strip(): entry.description or "" for entry in entries for name in entry.arg_name.split(",")}
    for name, parameter in parameters.items():
        if name in skip or parameter.kind is Parameter.VAR_KEYWORD:
            continue
        default, text = parameter.default if own_defaults else None, helps.get(name, "").replace("%", "%%")
        if default not in (Parameter.empty, None, ()) and not isinstance(default, bool):
            text += f" (default: {' '.join(map(str, default)) if isinstance(default, tuple) else default})"
        add = partial(parser.add_argument, default=SUPPRESS, **_syntax(parameter, default))
        if name == positional:
            add(name, help=text)
            continue
        add(f"--{name.replace('_', '-')}", help=text, required=default is Parameter.empty)
        if "_" in name:  # as recipes spell it
            add(f"--{name}", help=SUPPRESS)


def _syntax(parameter: Parameter, default: Any) -> dict[str, Any]:
    """How the value is typed. Whatever is not a switch or a number is passed on as text."""
    kinds = _alternatives(parameter.annotation)
    if bool in kinds:
        return {"action": "store_true" if default is False else BooleanOptionalAction}
    if get_origin(parameter.annotation) is Literal:
        return {"choices": get_args(parameter.annotation)}
    number = next((kind for kind in (float, int) if kind in kinds), None)
    syntax: dict[str, Any] = {"type": number, "metavar": parameter.name.rpartition("_")[2].upper()}
    # Only paths and numbers are listed with spaces. `metrics`, for one, splits its own text.
    lists = [kind for kind in kinds if get_origin(kind) in (Iterable, Sequence)]
    items = [item for kind in lists for item in _alternatives(get_args(kind)[0])]
    if os.PathLike[str] in items or int in items or parameter.kind is Parameter.VAR_POSITIONAL:
        syntax |= {"nargs": "+", "action": "extend"}
    return syntax


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    kinds = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    return tuple(get_args(kind)[0] if get_origin(kind) is Annotated else kind for kind in kinds)


def add_decoding_flags(parser: _ActionsContainer) -> None:
    group = parser.add_argument_group("decoding", "The defaults are the model's own settings.")
    add_flags(group, Decoding, own_defaults=False)


def pop_keywords(function: Callable, options: dict[str, Any]) -> dict[str, Any]:
    """Take the function's own out of `options`."""
    return {name: options.pop(name) for name in signature(function).parameters if name in options}
