"""Checking the settings that come with a checkpoint, since the parser imports any class that they name."""

import re
from collections.abc import Callable, Iterator
from datetime import timedelta
from inspect import signature
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from pytorch_lightning import Callback, Trainer, plugins
from pytorch_lightning.accelerators import Accelerator
from pytorch_lightning.loggers import Logger
from pytorch_lightning.profilers import Profiler
from pytorch_lightning.strategies import Strategy
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from paracap.errors import ParacapError
from paracap.metrics.base import Metric
from paracap.models import ParagraphModel
from paracap.models.base.class_paths import find_class
from paracap.rewards import Phi
from paracap.text.display import quoted
from paracap.trust import trusts_remote_code

_PARTS = (
    *(ParagraphModel, Metric, Phi),  # a Reward is a Callback
    *(Callback, Logger, Optimizer, LRScheduler, Accelerator, Strategy, Profiler),
    *(plugins.CheckpointIO, plugins.ClusterEnvironment, plugins.LayerSync, plugins.Precision),
)
_PLAIN = (str, int, float, bool, type(None), list, tuple, dict, set, Path, timedelta, Any)
_SECTIONS = ("data", "decoding", "self_critical", "wandb")  # of plain values alone
_TEXTS = ("init_from", "word_vectors", "monitor")
# The parser reads text as YAML, in which a quoted key may be spelled with escapes.
_MAY_NAME_CLASS = re.compile(r'class_path|"[^"]*\\')
_WORD = re.compile(r"[\w:-]*")


def checked_config(config: dict[str, Any], path: Path) -> dict[str, Any]:
    """A run's `config.yaml`, if it names only parts of a run. It has no say in where this one writes."""
    config = {key: value for key, value in config.items() if key not in ("out", "ckpt_path", "config")}
    try:
        for key, value in () if trusts_remote_code() else config.items():
            _require_name(key)
            if key == "trainer" and isinstance(value, dict):
                check_arguments(Trainer, value)
            elif key in _TEXTS or (key in _SECTIONS and isinstance(value, dict)):
                _check_data(value)
            else:
                _check_object(value)
    except ParacapError as error:
        raise ParacapError(f"{path} {error} If you trust that file, name it with -c.") from error.__cause__
    return config


def check_arguments(owner: type, arguments: Any) -> None:
    """A refusal's message goes on from the file's name."""
    if trusts_remote_code():
        return
    if not isinstance(arguments, dict):
        raise ParacapError(f"gives {owner.__name__} the arguments {quoted(arguments)}, which have no names.")
    for name, value in arguments.items():
        _require_name(name)
        if name != "dict_kwargs" and any(map(_takes_objects, _hints(owner, name))):
            _check_object(value)
        else:
            _check_data(value)


def _check_data(value: Any) -> None:
    """Where text is text, unless it spells out a class path."""
    if isinstance(value, str):
        if _MAY_NAME_CLASS.search(value):
            raise ParacapError(f"names a class, or may do so, inside the text {quoted(value)}.")
    elif isinstance(value, dict) and "class_path" in value:
        _check_object(value)
    elif isinstance(value, dict | list | tuple):
        for one in value.values() if isinstance(value, dict) else value:
            _check_data(one)


def _check_object(value: Any) -> None:
    """Where the parser takes text for an import path, or for the name of a file of further settings."""
    if isinstance(value, str):
        _class_named(value)
    elif isinstance(value, dict | list | tuple):
        owner = _class_named(value.get("class_path")) if isinstance(value, dict) else None
        for key, one in value.items() if isinstance(value, dict) else enumerate(value):
            if owner and key in ("init_args", "dict_kwargs"):
                check_arguments(owner, one)
            else:
                _check_object(one)


def _class_named(name: Any) -> type | None:
    """None for a plain word, such as `ddp`."""
    if not isinstance(name, str) or (_WORD.fullmatch(name) and not Path(name[:255]).is_file()):
        return None
    try:
        return find_class(name, _PARTS)
    except ParacapError as error:
        raise ParacapError(f"names {quoted(name, 200)}, which {error}") from error.__cause__


def _require_name(key: object) -> None:
    if not (isinstance(key, str) and key.isidentifier()):
        raise ParacapError(f"has the key {quoted(key)}, which is no argument's name.")


def _hints(owner: type, name: str) -> Iterator[Any]:
    """The argument's types, in the class and in those that it may pass it on to."""
    for one in owner.__mro__:
        init = vars(one).get("__init__")
        if one is not object and init and (parameter := signature(init).parameters.get(name)):
            try:
                yield get_type_hints(init).get(name, Any)
            except (NameError, TypeError):  # a type that is imported only for the type checker
                yield Any if parameter.annotation is parameter.empty else parameter.annotation


def _takes_objects(hint: Any) -> bool:
    if isinstance(hint, str):
        return not set(re.findall(r"\w+", hint)) <= {"None", *(one.__name__ for one in _PLAIN)}
    origin = get_origin(hint)
    if origin is None:
        return hint is not ... and hint not in _PLAIN
    return origin is not Literal and (origin in (type, Callable) or any(map(_takes_objects, get_args(hint))))
