"""Recognising the official split of the Stanford paragraphs (Krause et al., 2017)."""

import hashlib
from collections.abc import Mapping, Sequence

# Of the 2,489 test ids, sorted as text and joined by spaces.
_TEST_DIGEST = "40930b7df8a9148dd42364c452497ebb7fe6f1e2b71ea976a75a357daa3f40aa"
_SIZES = {"train": 14_575, "val": 2_487}
_LOST_PHOTOS = 2  # 2346046 and 2341671 are reported to be gone from their host


def is_official(splits: Mapping[str, Sequence[str]]) -> bool:
    """Whether the test images are exactly the benchmark's, and the other splits have its sizes."""
    missing = [size - len(splits.get(name, ())) for name, size in _SIZES.items()]
    digest = hashlib.sha256(" ".join(sorted(splits.get("test", ()))).encode(errors="replace")).hexdigest()
    return digest == _TEST_DIGEST and min(missing) >= 0 and sum(missing) <= _LOST_PHOTOS
