"""The command line of `fit` and the other Trainer commands, made ready for the parser."""

import argparse
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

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
_NAMED_KEY = re.compile(r"""(?:key|[Oo]ption) ["'](?:[\w.]+\.)?(\w+)["']""")


def stacked_arguments(args: list[str], start: StartingCheckpoint) -> tuple[str, list[str]]:
    """The first recipe's name, and `args` with recipes resolved and a checkpoint's settings as defaults."""
    subcommand, *typed = args
    recipes: dict[Path, dict[str, Any]] = {}
    for index, argument in enumerate(typed):
        follows_flag = index > 0 and typed[index - 1] in ("-c", "--config")
        _check_section_file(argument if argument.startswith("-") else f"{typed[index - 1]}={argument}")
        if follows_flag or argument.startswith(("-c=", "--config=")):
            path = find_recipe(argument if follows_flag else argument.partition("=")[2])
            recipes[path] = read_recipe(path)
            typed[index] = ("" if follows_flag else "--config=") + _as_config(path, recipes[path])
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
            run = read_recipe(own_config)
            run = run if subcommand == "fit" else {"data": run.get("data", {})}
            defaults.insert(0, checked_config(run, own_config))
    elif not (named.model or any("help" in one or one == "-h" for one in typed)):
        _require_model(recipes.values())
    configs = [f"--config={yaml.safe_dump(settings)}" for settings in defaults]
    return next((path.stem for path in recipes), "run"), [subcommand, *configs, *typed]


def plain_message(error: Exception, args: Sequence[str] = ()) -> str:
    """A parser's error on one line, after the recipe among `args` that has the key which it names."""
    lines = (line.strip() for line in str(error).splitlines())
    message = " ".join(line.removeprefix("- ") for line in lines if not _NOISE.match(line))
    if (key := _NAMED_KEY.search(message)) and not any(one.startswith("-") and key[1] in one for one in args):
        for name in reversed([one.removeprefix("--config=") for one in args]):
            path = find_recipe(name) if name in shipped_recipes() else Path(name)
            if _is_yaml_file(path) and f"{key[1]}:" in yaml.safe_dump(read_yaml(path)):
                return f"{path}: {message} (see --help)"
    return f"{message} (see --help)"


def _check_section_file(argument: str) -> None:
    """The parser reads a file such as `--trainer=trainer.yaml` itself, and would lose a repeated key."""
    flag, _, value = argument.partition("=")
    if flag.startswith("--") and flag != "--config" and _is_yaml_file(Path(value)):
        read_yaml(Path(value))


def _is_yaml_file(path: Path) -> bool:
    return path.suffix in (".yaml", ".yml") and path.is_file()


def _as_config(path: Path, settings: dict[str, Any]) -> str:
    """The path, which relative paths inside start from; or the settings, if the parser cannot read it."""
    with suppress(UnicodeDecodeError):
        if path.is_file() and path.read_text():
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
