"""What may leave the machine: a checkpoint with no training text or local path, and settings with none."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from paracap.data.feature_source import is_from_photos
from paracap.hub.download import UNNAMED_FOLDER
from paracap.metrics.selection import is_name, metric_list
from paracap.models import Pretrained
from paracap.models.base import checkpoint as checkpoints
from paracap.models.base.model import OBJECTIVE

_KEPT = ("architecture", "decoding", "phase", "val_cider", "validation")
_NAME = re.compile(r"(val/|train/)?[\w.+:-]*")  # as `bf16-mixed`, a class path or a logged value
_HIDDEN = "(not sent)"


def shareable(saved: Mapping[str, Any]) -> dict[str, Any]:
    """Only what is named here goes out of the checkpoint `saved`."""
    own, arguments = saved[checkpoints.KEY], dict(saved["hyper_parameters"])
    spec, base = dict(own["spec"]), own.get("base")
    source = spec["feature_source"]
    if is_from_photos(source):
        spec["feature_source"] = source | {"extractor": _hub_id(source["extractor"])}
    elif "names" in source:
        spec["feature_source"] = source | {"names": []}
    if own["architecture"] == checkpoints.class_path(Pretrained):
        spec["vocabulary"] = []
    if "metrics" in arguments:  # one of the user's own may name files, or hold their words
        arguments["metrics"] = list(filter(is_name, metric_list(arguments["metrics"])))
    entry = {"format": checkpoints.FORMAT, **{key: own.get(key) for key in _KEPT}, "spec": spec}
    entry |= {"base": base and base | {"name": _hub_id(base["name"])}, "frequencies": None}
    return {
        checkpoints.KEY: entry,
        "hyper_parameters": {
            name: _HIDDEN if isinstance(one, str) and _exists(one) and Path(one).is_absolute() else one
            for name, one in arguments.items()
        },
        "state_dict": {
            name: one for name, one in saved["state_dict"].items() if not name.startswith(OBJECTIVE)
        },
    }


def public_settings(value: Any) -> Any:
    """A configuration with its numbers, choices and classes, and without its paths and free text."""
    if isinstance(value, Mapping):
        return {
            key: _HIDDEN if key in ("true_objects", "synonyms") and one else public_settings(one)
            for key, one in value.items()
        }
    if isinstance(value, list | tuple):
        return list(map(public_settings, value))
    is_private = isinstance(value, str) and (_exists(value) or not _NAME.fullmatch(value))
    return _HIDDEN if is_private else value


def _hub_id(name: str) -> str:
    return UNNAMED_FOLDER if Path(name).is_absolute() else name


def _exists(text: str) -> bool:
    return os.path.exists(text)  # noqa: PTH110  # `Path.exists` raises for a long text
