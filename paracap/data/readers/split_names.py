"""What people call the three splits."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from paracap.data.readers.formats.tables import is_blank
from paracap.errors import ParacapError
from paracap.text.display import listed, quoted

_SPLIT_OF_NAME = {
    **dict.fromkeys(("train", "training", "restval"), "train"),  # Karpathy's "restval" is trained on.
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_AROUND_FLAG = re.compile(r"^(?:is|in(?=[\W_])|split)[\W_]*|[\W_]*(?:set|split)$")
_TRUTH = {
    **dict.fromkeys(("true", "t", "yes", "y", "x", "1", "1.0", "1.00"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "0.00", "", "none", "nan"), False),
}


def split_named(name: object, as_flag: bool = False) -> str | None:
    """`train`, `val` or `test`; None for a name that is none of theirs. A flag may be called `is_test`."""
    plain = unicodedata.normalize("NFKC", str(name)).strip().rstrip(".").lower()
    return _SPLIT_OF_NAME.get(_AROUND_FLAG.sub("", plain) if as_flag else plain)


def split_flagged(flags: Mapping[Any, Any]) -> str | None:
    """The split whose column is true. Where no column is for training, a row with none true trains."""
    truths = {name: _TRUTH.get(str(value).strip().lower()) for name, value in flags.items()}
    unclear = [name for name, truth in truths.items() if truth is None]
    if len(flags) == 1 and (unclear or all(map(is_blank, flags.values()))):
        return None  # A column of another kind, such as the name of a medical test.
    if unclear:
        raise ParacapError(
            f"{quoted(unclear[0])} is {quoted(flags[unclear[0]])}; write True or False under {listed(flags)}"
        )
    true = [name for name, truth in truths.items() if truth]
    if len(true) > 1:
        raise ParacapError(f"the image is in two splits, since {listed(true)} are true; keep it in one")
    if true:
        return split_named(true[0], as_flag=True)
    return None if any(split_named(name, as_flag=True) == "train" for name in flags) else "train"


def split_in_file_name(path: Path) -> str | None:
    """The one split named in `val_split.json`, `captions_val2014.json` or `Flickr_8k.devImages.txt`."""
    named = {split_named(word) for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", path.name)} - {None}
    return named.pop() if len(named) == 1 else None
