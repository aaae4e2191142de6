"""Finding a class that someone else's file names, without running code that the user has not asked for."""

import sys
from pkgutil import resolve_name

from paracap.errors import ParacapError
from paracap.trust import FLAG, trusts_remote_code

Kinds = type | tuple[type, ...]

_ALWAYS_TRUSTED = ("paracap.", "pytorch_lightning.", "lightning_fabric.", "torch.optim.")


def find_class(name: str, kinds: Kinds) -> type:
    """The subclass of one of `kinds` with this path. A refusal's message goes on from "..., which"."""
    module, _, attribute = name.rpartition(".")
    if not module or not all(map(str.isidentifier, name.split("."))):
        raise ParacapError("is no class path.")
    if name.startswith(_ALWAYS_TRUSTED) or trusts_remote_code():
        try:
            found = resolve_name(f"{module}:{attribute}")
        except (ImportError, AttributeError, ValueError) as error:
            raise ParacapError(
                f"cannot be imported ({error}). Install it, or add it to PYTHONPATH."
            ) from error
    elif module in sys.modules:
        found = vars(sys.modules[module]).get(attribute)  # `getattr` may import
    else:
        raise ParacapError(
            f"is not imported unasked. If you trust {module}, import it first, or pass {FLAG}."
        )
    if not (isinstance(found, type) and issubclass(found, kinds)):
        raise ParacapError(
            f"is not {f'a {kinds.__name__}' if isinstance(kinds, type) else 'a part of a training run'}."
        )
    return found
