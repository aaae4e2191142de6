"""The experiment files that ship with paracap."""

from pathlib import Path

from paracap.errors import ParacapError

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
