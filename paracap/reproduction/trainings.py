"""What is trained for a row, whatever the seed, and the name of its folder."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from paracap.errors import ParacapError
from paracap.hub.digest import digest_of
from paracap.reproduction.settings import Layer, has_reward, of_phase, stacked
from paracap.training import recipes


@dataclass(frozen=True)
class Training:
    """One phase. Rows that say the same get the same `name`, and so share its runs."""

    name: str
    recipe: str = field(compare=False)
    table_layers: Sequence[Layer] = field(compare=False)
    row_layers: Sequence[Layer] = field(compare=False)
    rewarded: bool = field(compare=False)
    start: "Training | Path | None" = field(compare=False)

    def layers(self, overlays: Sequence[str]) -> list[Layer]:
        """The command's overlays overrule the table, but not what tells its rows apart."""
        return [self.recipe, *self.table_layers, *overlays, *self.row_layers]

    @property
    def phases(self) -> list["Training"]:
        """From the first to this one."""
        return [*self.start.phases, self] if isinstance(self.start, Training) else [self]


def plan_training(
    recipe: str,
    table_layers: Sequence[Layer] = (),
    row_layers: Sequence[Layer] = (),
    start: Training | Path | None = None,
) -> Training:
    """With a reward and no `start`, it starts from a training of the same settings without the reward."""
    settings = stacked([recipe, *table_layers, *row_layers])
    if not (model := settings.get("model.class_path") or settings.get("model")):
        raise ParacapError(
            f"{recipe} names no model. Give a whole recipe, and list an overlay under overlays."
        )
    if settings.get("init_from") or settings.get("ckpt_path"):
        raise ParacapError(
            f"{recipe} names a checkpoint. Leave it out there, and give it as the row's start."
        )
    typed = stacked([layer for layer in row_layers if not isinstance(layer, str)])
    if not has_reward(settings) and any(key.startswith("self_critical") for key in typed):
        raise ParacapError(
            "It sets self_critical, but has no reward. Set one, or take a recipe that has one."
        )
    shipped = recipes.find_recipe(recipe).resolve()
    own_name = shipped.stem if shipped.parent == recipes.FOLDER.resolve() else None

    def phase(rewarded: bool, start: Training | Path | None, usual_start: Training | None) -> Training:
        base, *changes = (of_phase(stacked(one), rewarded) for one in ([recipe], table_layers, row_layers))
        name = own_name
        if not rewarded and name not in _cross_entropy_recipes():
            name = next((name for name, known in _cross_entropy_recipes().items() if known == base), None)
        file = name if name and own_name and name != own_name else recipe
        origin = None if start == usual_start else _identity(start)
        if not name or origin or any(changes):
            stem = name or re.sub(r"\W", "", str(model).rpartition(".")[2].lower())
            name = f"{stem}-{short_digest([name or base, changes, origin])}"
        return Training(name, file, table_layers, row_layers, rewarded, start)

    if not has_reward(settings):
        return phase(False, start, None)
    first = phase(False, None, None)
    return phase(True, start or first, first)


def short_digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]


def _identity(start: Training | Path | None) -> str | None:
    return digest_of([start]) if isinstance(start, Path) else start.name if start else None


@cache
def _cross_entropy_recipes() -> dict[str, dict[str, Any]]:
    every = {name: stacked([str(recipes.FOLDER / f"{name}.yaml")]) for name in recipes.shipped_recipes()}
    return {name: of_phase(settings, False) for name, settings in every.items() if not has_reward(settings)}
