"""A run's settings by dotted key, for comparison with those that its folder was trained with."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from paracap.errors import ParacapError
from paracap.text.display import quoted
from paracap.training.recipes import find_recipe, read_recipe

# These tell the rows apart, or are `reproduce`'s to choose.
_NOT_FOR_OVERLAYS = ("model.class_path", "reward", "init_from", "ckpt_path", "out", "seed_everything")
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


def stacked_settings(recipe: str, overlays: Sequence[str], rewarded: bool) -> dict[str, Any]:
    """What the files say, by dotted key. Comments, order and the files' names do not count."""
    settings = dict(_flattened(read_recipe(find_recipe(recipe))))
    for overlay in overlays:
        for key, value in _read_overlay(overlay):
            appends = key.endswith("+")
            settings[key] = [*settings.get(key, []), value] if appends else value
    if rewarded and settings.get("self_critical.epochs") == 0:
        raise ParacapError(f"self_critical.epochs is 0, so {recipe} would not be trained. Make it 1 or more.")
    ignored = _IGNORED if rewarded else (*_IGNORED, "self_critical")
    kept = {key: value for key, value in settings.items() if not _is_among(key, ignored)}
    return json.loads(json.dumps(kept, default=str))


def describe_change(earlier: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    """The first few settings that differ."""
    changes = [
        f"{key} {_shown(earlier, key)}, not {_shown(now, key)}"
        for key in {**earlier, **now}
        if (key in earlier, earlier.get(key)) != (key in now, now.get(key))
    ]
    return "; ".join(changes[:3]) + ("; and more" if changes[3:] else "")


def _shown(settings: Mapping[str, Any], key: str) -> str:
    return quoted(settings[key]) if key in settings else "unset"


def _read_overlay(name: str) -> Iterator[tuple[str, Any]]:
    path = find_recipe(name)
    if not path.is_file():
        raise ParacapError(f"{name} can be read only once, and every run needs it. Save it as a file.")
    for key, value in _flattened(read_recipe(path)):
        if _is_among(key, _NOT_FOR_OVERLAYS) or key == "model":
            raise ParacapError(
                f"{name} sets {key}, which `reproduce` chooses for each run. "
                "An overlay holds only what all rows share, as small does."
            )
        yield key, value


def _flattened(settings: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}".replace(".init_args", ""), value  # the parser takes both spellings


def _is_among(key: str, sections: Sequence[str]) -> bool:
    return any(f"{key.removesuffix('+')}.".startswith(f"{section}.") for section in sections)
