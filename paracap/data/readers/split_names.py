"""What people call the three splits."""

import re
import unicodedata
from pathlib import Path

_SPLIT_OF_NAME = {
    **dict.fromkeys(("train", "training", "restval"), "train"),  # Karpathy's "restval" is trained on.
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def split_named(name: object) -> str | None:
    """`train`, `val` or `test`; None for a name that is none of theirs."""
    return _SPLIT_OF_NAME.get(unicodedata.normalize("NFKC", str(name)).strip().rstrip(".").lower())


def split_in_file_name(path: Path) -> str | None:
    """The one split named in `val_split.json`, `captions_val2014.json` or `Flickr_8k.devImages.txt`."""
    named = {split_named(word) for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", path.name)} - {None}
    return named.pop() if len(named) == 1 else None
