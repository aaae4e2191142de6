"""Finding and reading experiment files."""

from pathlib import Path
from typing import Any

import yaml

from paracap.data.readers.formats.text_files import read_contents
from paracap.errors import ParacapError
from paracap.text.display import first_line, printable
from paracap.training.recipe_loader import RecipeLoader

_PACKAGE = Path(__file__).parents[1]
# The wheel has them inside the package, and a checkout beside it.
FOLDER = _PACKAGE / "experiments" if (_PACKAGE / "experiments").is_dir() else _PACKAGE.parent / "experiments"


def shipped_recipes() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.yaml"))


def find_recipe(name: str | Path) -> Path:
    """A file, or else the shipped recipe, as `bypass`, `bypass.yaml` or `experiments/bypass.yaml`."""
    path = Path(name).expanduser()
    if path.exists() and not path.is_dir():
        return path
    shipped = FOLDER / f"{path.name.removesuffix('.yaml')}.yaml"
    if path.parent.as_posix() in (".", "experiments") and shipped.is_file():
        return shipped
    raise ParacapError(
        f"{name} is neither a file nor a shipped recipe. Those are: {', '.join(shipped_recipes())}."
    )


def read_recipe(path: Path) -> dict[str, Any]:
    settings = read_yaml(path)
    if not isinstance(settings, dict):
        raise ParacapError(f"{path} holds no settings. A recipe has keys such as model: and trainer:.")
    return settings


def read_yaml(path: Path) -> Any:
    text = read_contents(path).text
    try:
        return yaml.load(text, RecipeLoader)
    except ParacapError as error:
        raise ParacapError(f"{path}, {error}") from None
    except (yaml.YAMLError, ValueError) as error:  # The second for a date or number that cannot be.
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        parts = [getattr(error, part, None) for part in ("context", "problem")]
        cause = printable(", ".join(filter(None, parts)) or first_line(error))
        raise ParacapError(
            f"{place} is not YAML: {cause}. Indent with spaces, and put odd values in closed quotes."
        ) from error
