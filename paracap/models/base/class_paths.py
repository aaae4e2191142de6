"""Finding a class that someone else's file names, without running a module that does not define it.

A module's source is read first. It is imported only if it has a `class` statement of that name whose bases
lead to the wanted kind.
"""

import ast
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from paracap.errors import ParacapError

Kinds = type | tuple[type, ...]


def find_class(name: str, kinds: Kinds, named_in: Path) -> type:
    """The subclass of one of `kinds` that the file `named_in` calls `name`.

    A refusal's message goes on from "..., which".
    """
    parts = name.split(".")
    if len(parts) < 2 or not all(part.isidentifier() for part in parts):
        raise ParacapError("is no class path.")
    with _without_folder_of(named_in):
        if parts[0] not in sys.modules and not _find_module(parts[0]):
            raise ParacapError(
                f"cannot be imported (no module named {parts[0]!r}). Install its package, or add it to "
                "PYTHONPATH; a module that only lies beside a checkpoint is never run."
            )
        found: Any = _definition(name, kinds, set())
        if isinstance(found, str):
            module, _, attribute = found.rpartition(".")
            try:
                found = getattr(import_module(module), attribute)
            except (ImportError, AttributeError) as error:
                raise ParacapError(f"cannot be imported ({error}). Install what it needs.") from error
    if not (isinstance(found, type) and issubclass(found, kinds)):
        kind = f"a {kinds.__name__}" if isinstance(kinds, type) else "a part of a training run"
        raise ParacapError(f"is not {kind} that its module defines.")
    return found


def _definition(name: str, kinds: Kinds, seen: set[str]) -> type | str | None:
    """The class if it is loaded, or else the path of its `class` statement. Nothing of others' is run."""
    module, _, attribute = name.rpartition(".")
    if not module or name in seen:
        return None
    seen.add(name)
    if module.partition(".")[0] == "paracap" and _find_module(module):
        found = getattr(import_module(module), attribute, None)
    elif module in sys.modules:
        found = vars(sys.modules[module]).get(attribute)  # `getattr` may import
    else:
        return _definition_in_source(module, attribute, kinds, seen)
    return found if isinstance(found, type) and issubclass(found, kinds) else None


def _definition_in_source(module: str, attribute: str, kinds: Kinds, seen: set[str]) -> type | str | None:
    spec = _find_module(module)
    try:
        statements = list(_top_level(ast.parse(Path((spec and spec.origin) or "").read_bytes())))
    except (OSError, SyntaxError, ValueError):
        return None
    imports = list(
        _imports(statements, module if spec and spec.submodule_search_locations else _parent(module))
    )

    def meanings(dotted: str) -> list[str]:
        first, dot, rest = dotted.partition(".")
        imported = [target + dot + rest for alias, target in imports if alias == first]
        return imported + [
            f"{target}.{dotted}" for alias, target in [*imports, ("*", module)] if alias == "*"
        ]

    def first_definition(names: list[str]) -> type | str | None:
        return next(filter(None, (_definition(name, kinds, seen) for name in names)), None)

    def named_in(nodes: list[ast.expr]) -> list[str]:
        names = (one for node in nodes for one in ast.walk(node) if isinstance(one, ast.Name | ast.Attribute))
        return [meaning for one in names for meaning in meanings(ast.unparse(one))]

    others = meanings(attribute)
    for statement in statements:
        match statement:
            case ast.ClassDef(name, bases) if name == attribute:
                if kinds is object or first_definition(named_in(bases)):
                    return f"{module}.{attribute}"
            case ast.Assign([ast.Name(name)], value) if name == attribute:
                others += named_in([value])
    return first_definition(others)


def _top_level(node: ast.AST) -> Iterator[ast.AST]:
    """A module's statements, with those under `if`, `try` and `with`."""
    for child in ast.iter_child_nodes(node):
        yield child
        if isinstance(child, ast.If | ast.Try | ast.ExceptHandler | ast.With):
            yield from _top_level(child)


def _imports(statements: list[ast.AST], package: str) -> Iterator[tuple[str, str]]:
    """Each imported name with its full path; `*` with that of its module."""
    for statement in statements:
        if isinstance(statement, ast.Import):
            for one in statement.names:
                first = one.name.partition(".")[0]
                yield (one.asname, one.name) if one.asname else (first, first)
        elif isinstance(statement, ast.ImportFrom):
            with suppress(ImportError):
                source = resolve_name("." * statement.level + (statement.module or ""), package)
                for one in statement.names:
                    yield one.asname or one.name, source if one.name == "*" else f"{source}.{one.name}"


def _find_module(name: str) -> ModuleSpec | None:
    """`find_spec` alone would import the packages above it."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    if not _parent(name):
        return find_spec(name)
    package = _find_module(_parent(name))
    folders = package and package.submodule_search_locations
    return PathFinder.find_spec(name.rpartition(".")[2], list(folders)) if folders else None


def _parent(name: str) -> str:
    return name.rpartition(".")[0]


@contextmanager
def _without_folder_of(file: Path) -> Iterator[None]:
    """Python adds the script's folder, or else the working one, to its path. It may have come with `file`."""
    main = sys.modules["__main__"]
    script = getattr(main, "__file__", None) if getattr(main, "__spec__", None) is None else None
    added = Path(script).resolve().parent if script else Path.cwd()
    places = (file.absolute(), file.resolve())
    came_with_file = any(
        added in (place, *(place.parents[:1] if script else place.parents)) for place in places
    )
    asked_for = [Path(one).resolve() for one in os.environ.get("PYTHONPATH", "").split(os.pathsep) if one]
    # What is installed comes after the standard library.
    library = next(
        (place for place, entry in enumerate(sys.path) if Path(entry, "os.py") == Path(os.__file__)), 1
    )
    own = [
        place
        for place, entry in enumerate(sys.path)
        if (place < library or not entry) and Path(entry).resolve() == added
    ]
    if not (came_with_file and own) or added in asked_for:
        yield
        return
    entry = sys.path.pop(own[-1])
    try:
        yield
    finally:
        sys.path.insert(own[-1], entry)
