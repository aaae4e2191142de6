"""The scenes as ordinary files, in the layout of the Stanford set with bottom-up features."""

import json
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from paracap.bounds import Limit, require
from paracap.data.features.tsv import tsv_line
from paracap.data.readers.formats.paths import PathLike
from paracap.data.scenes.pixels import find_regions
from paracap.data.scenes.scene import Scene
from paracap.errors import ParacapError
from paracap.outputs import SCENES

_HELD_OUT_SHARE = 0.1
_ANNOTATIONS, _FEATURES, _PICTURES = "paragraphs.json", "features.tsv", "pictures"


@dataclass(frozen=True)
class SceneFiles:
    """What `prepare` takes, and the scenes themselves by image id."""

    annotations: Path
    features: Path
    splits: Path
    pictures: Path
    scenes: dict[str, Scene]

    def picture(self, image_id: str | int) -> Path:
        return self.pictures / f"{image_id}.png"


def write_scenes(folder: PathLike, count: int = 1500, seed: int = 0) -> SceneFiles:
    """Draw `count` scenes into a folder. A tenth each are for validation and test."""
    if count < 3:
        raise ParacapError(f"{count} scenes cannot fill three splits; ask for at least 3")
    require(Annotated[int, Limit(1_000_000)], count=count)
    rng = random.Random(seed)
    scenes = {str(number): Scene.at_random(rng) for number in range(1, count + 1)}
    with SCENES.writing(folder) as partial:
        _fill(partial, scenes, rng)
    root = Path(folder).expanduser()
    return SceneFiles(root / _ANNOTATIONS, root / _FEATURES, root, root / _PICTURES, scenes)


def _fill(folder: Path, scenes: dict[str, Scene], rng: random.Random) -> None:
    (folder / _PICTURES).mkdir()
    with (folder / _FEATURES).open("w", encoding="ascii") as tsv:
        for image_id, scene in scenes.items():
            picture = scene.draw()
            picture.save(folder / _PICTURES / f"{image_id}.png", compress_level=1)
            tsv.write(tsv_line(image_id, find_regions(picture)))
    rows = [{"image_id": int(image), "paragraph": scene.describe(rng)} for image, scene in scenes.items()]
    (folder / _ANNOTATIONS).write_text(json.dumps(rows, indent=1))

    ids = [int(image_id) for image_id in scenes]
    held_out = max(1, round(len(scenes) * _HELD_OUT_SHARE))
    splits = {"train": ids[: -2 * held_out], "val": ids[-2 * held_out : -held_out], "test": ids[-held_out:]}
    for split, members in splits.items():
        (folder / f"{split}_split.json").write_text(json.dumps(members))
