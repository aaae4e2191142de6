"""A run's settings by dotted key, for comparison with those that its folder was trained with."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import yaml

from paracap.errors import ParacapError
from paracap.text.display import quoted
from paracap.training.recipes import find_recipe, read_recipe

Layer = str | Mapping[str, Any]
"""An experiment file or a shipped one's name, or settings as `paracap.fit` takes them."""

_CHOSEN_FOR_EACH_RUN = ("init_from", "ckpt_path", "out", "seed_everything", "config")
_SET_BY_ROWS = ("model.class_path", "reward")
# These change no weight and no paragraph.
_IGNORED = (
    "data.path",  # the store's fingerprint stands for it
    "data.num_workers",
    "data.start_method",
    "trainer.enable_model_summary",
    "trainer.enable_progress_bar",
    "trainer.log_every_n_steps",
    "trainer.logger",
    "wandb",
)


def stacked(layers: Sequence[Layer]) -> dict[str, Any]:
    """What the layers say, by dotted key. Comments, order and the files' names do not count."""
    settings: dict[str, Any] = {}
    for key, value in (item for layer in layers for item in _read(layer)):
        if key == "reward" and (not value or isinstance(value, list)):  # it replaces the whole section
            settings = {key: value for key, value in settings.items() if not _is_among(key, ["reward"])}
        settings[key] = [*settings.get(key, []), value] if key.endswith("+") else value
    return json.loads(json.dumps(settings, default=str))


def has_reward(settings: Mapping[str, Any]) -> bool:
    return any(settings.get(key) for key in ("reward", "reward+", "reward.class_path"))


def of_phase(settings: Mapping[str, Any], rewarded: bool) -> dict[str, Any]:
    """The settings that affect one phase's weights or paragraphs."""
    ignored = _IGNORED if rewarded else (*_IGNORED, "self_critical", "reward")
    return {key: value for key, value in settings.items() if not _is_among(key, ignored)}


def check_layer(layer: Layer, for_all_rows: bool = False) -> None:
    name = layer if isinstance(layer, str) else "settings"
    for key, _ in _read(layer):
        if _is_among(key, _CHOSEN_FOR_EACH_RUN) or (key == "data.path" and not for_all_rows):
            raise ParacapError(f"{name} sets {key}, which `reproduce` chooses for each run. Leave it out.")
        if for_all_rows and (_is_among(key, _SET_BY_ROWS) or key == "model"):
            raise ParacapError(
                f"{name} sets {key}, which `reproduce` chooses for each run. "
                "An overlay holds only what all rows share, as small does."
            )


def as_flags(layer: Layer) -> list[str]:
    """For `paracap fit`."""
    if isinstance(layer, str):
        return ["-c", layer]
    return [f"--{key}={_as_text(value)}" for key, value in layer.items()]


def describe_change(earlier: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    """The first few settings that differ."""
    changes = []
    for key in {**earlier, **now}:
        if (key in earlier, earlier.get(key)) != (key in now, now.get(key)):
            old, new = (quoted(one[key]) if key in one else "unset" for one in (earlier, now))
            changes.append(f"{key} {old}, not {new}")
    return "; ".join(changes[:3]) + ("; and more" if changes[3:] else "")


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    in_list = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=math.inf)
    return in_list.strip()[1:-1]


def _read(layer: Layer) -> Iterator[tuple[str, Any]]:
    if not isinstance(layer, str):
        return _flattened(layer)
    path = find_recipe(layer)
    if not path.is_file():
        raise ParacapError(f"{layer} can be read only once, and every run needs it. Save it as a file.")
    return _flattened(read_recipe(path))


def _flattened(settings: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}".replace(".init_args", ""), value  # the parser takes both spellings


def _is_among(key: str, sections: Sequence[str]) -> bool:
    return any(f"{key.removesuffix('+')}.".startswith(f"{section}.") for section in sections)
