"""An export's files: a checkpoint's weights as safetensors, and its settings as JSON."""

import json
import re
from pathlib import Path
from typing import Any

from paracap.data.readers.formats.paths import PathLike
from paracap.errors import ParacapError
from paracap.hub.digest import digest_of
from paracap.hub.download import needing_the_extra, snapshot
from paracap.text.display import first_line

SETTINGS_FILE = "paracap.json"
WEIGHTS_FILE = "paracap.safetensors"


def is_export(path: Path) -> bool:
    return (path / SETTINGS_FILE).is_file()


def find_export(name: PathLike) -> Path | None:
    """The folder of an export, fetched if `name` can only be an id on the hub."""
    path = Path(name).expanduser()
    is_id = re.fullmatch(r"\w[\w.-]*/[\w.-]+", str(name)) and path.suffix != ".ckpt" and not path.exists()
    if is_id and not is_export(path := snapshot(str(name), None, [SETTINGS_FILE, WEIGHTS_FILE])):
        raise ParacapError(
            f"{name} was not written by `paracap export`. For a vision-language model as it is, "
            "use --pretrained or paracap.pretrained."
        )
    return path if is_export(path) else None


def write_export(folder: Path, checkpoint: dict[str, Any]) -> None:
    with needing_the_extra("exports"):
        from safetensors.torch import save

    weights = {name: value.contiguous().clone() for name, value in checkpoint["state_dict"].items()}  # untied
    (folder / WEIGHTS_FILE).write_bytes(save(weights))
    settings = {key: value for key, value in checkpoint.items() if key != "state_dict"}
    settings["digest"] = digest_of([folder / WEIGHTS_FILE])  # safetensors has no checksum
    (folder / SETTINGS_FILE).write_text(json.dumps(settings, indent=1) + "\n")


def read_export(folder: Path) -> dict[str, Any]:
    """In the form of a checkpoint that holds weights only."""
    with needing_the_extra("exports"):
        from safetensors import SafetensorError
        from safetensors.torch import load_file
    try:
        settings = json.loads((folder / SETTINGS_FILE).read_bytes())
        if settings["digest"] != digest_of([folder / WEIGHTS_FILE]):
            raise ValueError(f"{WEIGHTS_FILE} does not match its checksum")
        return settings | {"state_dict": load_file(folder / WEIGHTS_FILE)}
    except (OSError, KeyError, ValueError, TypeError, RecursionError, SafetensorError) as error:
        raise ParacapError(f"The export {folder} is damaged ({first_line(error)}). Copy it again.") from error
