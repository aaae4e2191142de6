"""A flag has the name and the default of the library's parameter."""

from argparse import Namespace
from collections.abc import Callable
from inspect import signature
from typing import Any


def defaults_of(function: Callable) -> dict[str, Any]:
    parameters = signature(function).parameters.values()
    return {one.name: one.default for one in parameters if one.default is not one.empty}


def keywords_for(function: Callable, arguments: Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in signature(function).parameters if name in arguments}
