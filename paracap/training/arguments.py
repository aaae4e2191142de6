"""The command line of `fit` and the other Trainer commands, made ready for the parser."""

import argparse
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import yaml

from paracap.errors import ParacapError
from paracap.training.checkpoint_loading import StartingCheckpoint
from paracap.training.recipes import find_recipe, read_recipe, read_yaml, shipped_recipes
from paracap.training.untrusted_settings import checked_config

# jsonargparse's account of every type that it tried, around the line that says what is wrong.
_NOISE = re.compile(
    r"Does not validate|Subtypes:|Errors:|Given value|Subclass types|- a "
    r"|- Expected a <class '(NoneType|list)'>$"
)
_UNSAVED = re.compile(r" *\w+: Unable to serialize instance .*\n")  # a default, in a config.yaml of 0.1.0


class Stacked(NamedTuple):
    args: list[str]  # with recipes resolved, and a checkpoint's settings as defaults
    files: dict[int, Path]  # of settings, by their places in `args`
    name: str  # the first recipe's


def stacked_arguments(args: Sequence[str], start: StartingCheckpoint) -> Stacked:
    subcommand, *typed = args
    recipes: dict[Path, dict[str, Any]] = {}
    files: dict[int, Path] = {}
    for index, argument in enumerate(typed):
        is_flag = argument.startswith("-")
        flag, _, value = argument.partition("=") if is_flag else (typed[index - 1], "", argument)
        if value and flag in ("-c", "--config"):
            path = files[index] = find_recipe(value)
            recipes[path] = read_recipe(path)
            typed[index] = "--config=" * is_flag + _as_config(path, recipes[path])
        elif flag.startswith("--") and value.endswith((".yaml", ".yml")) and Path(value).is_file():
            path = files[index] = Path(value)  # as `--trainer trainer.yaml`
            typed[index] = f"{flag}=" * is_flag + _as_config(path, read_yaml(path))
        elif argument.partition("=")[0] == "--data":
            value = argument.partition("=")[2] or "".join(typed[index + 1 : index + 2])
            # A store, as for `report` and `reproduce`, unless it is settings, inline or in a file.
            if not (re.search(r"{|:\s", value) or Path(value).is_file()):
                typed[index] = argument.replace("--data", "--data.path", 1)
        elif "gram_penalty" in " ".join(typed[max(index - 1, 0) : index + 1]):
            typed[index] = re.sub(r"(^|=)inf$", r"\1.inf", argument)  # as YAML spells it

    scanner = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in ("--ckpt_path", "--init_from", "--model"):
        scanner.add_argument(flag, nargs="?", type=lambda value: None if value == "null" else value)
    named = scanner.parse_known_args(typed)[0]
    defaults = []
    if source := named.ckpt_path or named.init_from:
        for model in (recipe.get("model") for recipe in recipes.values()):
            with suppress(
                ImportError, AttributeError, KeyError, TypeError, ValueError
            ):  # the parser says why
                resolve_name(model["class_path"])  # type: ignore[index]  # The user's own recipe is trusted.
        defaults = [start.settings(Path(source))]
        own_config = Path(source).expanduser().with_name("config.yaml")
        if named.ckpt_path and not recipes and own_config.is_file():
            run = yaml.safe_load(_UNSAVED.sub("", yaml.safe_dump(read_recipe(own_config))))
            run = run if subcommand == "fit" else {"data": run.get("data", {})}
            defaults.insert(0, checked_config(run, own_config))
    elif not (named.model or any("help" in one or one == "-h" for one in typed)):
        _require_model(recipes.values())
    configs = [f"--config={yaml.safe_dump(settings)}" for settings in defaults]
    files = {1 + len(configs) + index: path for index, path in files.items()}
    return Stacked([subcommand, *configs, *typed], files, next((path.stem for path in recipes), "run"))


def plain_message(error: Exception) -> str:
    """A parser's error on one line."""
    lines = (line.strip() for line in str(error).splitlines())
    return " ".join(line.removeprefix("- ") for line in lines if not _NOISE.match(line)) + " (see --help)"


def _as_config(path: Path, settings: Any) -> str:
    """The path, which relative paths inside start from; or the settings, if the parser would misread it."""
    with suppress(UnicodeDecodeError, yaml.YAMLError):
        if path.is_file() and yaml.safe_load(path.read_text()) == settings:
            return str(path)
    return yaml.safe_dump(settings)


def _require_model(recipes: Iterable[dict[str, Any]]) -> None:
    for model in (recipe.get("model") for recipe in recipes):
        if isinstance(model, dict) and "class_path" not in model:
            break  # an overlay, with nothing beneath it
        if model:
            return
    raise ParacapError(
        "Name a recipe with -c, before any overlay such as small, or a checkpoint with --ckpt_path. "
        f"The recipes are: {', '.join(shipped_recipes())}."
    )
