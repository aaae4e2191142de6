"""How often a paragraph's embedding is nearer its own photo's than any other's."""

import numpy as np

_BLOCK_CELLS = 2**24  # similarities held at once: 64 MB
_TIE = 1e-6  # float32's rounding, between copies of one photo


def own_photo_first(paragraphs: np.ndarray, photos: np.ndarray) -> np.ndarray:
    """[N] 1 or 0, from embeddings [N, D] in the same order. Photos that tie for first share the point."""
    found = np.zeros(len(paragraphs))
    rows = max(1, _BLOCK_CELLS // len(photos))
    for start in range(0, len(paragraphs), rows):
        similarities = paragraphs[start : start + rows] @ photos.T
        is_first = similarities >= similarities.max(axis=1, keepdims=True) - _TIE
        found[start : start + rows] = is_first.diagonal(start) / np.count_nonzero(is_first, axis=1)
    return found * paragraphs.any(axis=1)  # an empty paragraph finds nothing
