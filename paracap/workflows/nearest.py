"""The baseline that needs no training: copy the paragraph of the most similar training image."""

from pathlib import Path

import numpy as np

from paracap.data.store import Store

ROWS_AT_ONCE = 1024


def nearest_neighbour(store: Store | str | Path, split: str = "test") -> dict[str, str]:
    """By id, the first paragraph of the training image whose mean region is the closest by cosine."""
    store = Store.of(store)
    known, asked = store.split("train"), store.split(split)
    keys = _directions(store, known)
    queries = keys if split == "train" else _directions(store, asked)
    nearest: list[int] = []
    for first in range(0, len(asked), ROWS_AT_ONCE):
        similarity = queries[first : first + ROWS_AT_ONCE] @ keys.T
        if split == "train":
            np.fill_diagonal(similarity[:, first:], -np.inf)  # an image is not its own neighbour
        nearest += similarity.argmax(1).tolist()
    return {
        image: store.paragraphs(known[place])[0].text for image, place in zip(asked, nearest, strict=True)
    }


def _directions(store: Store, ids: list[str]) -> np.ndarray:
    means = np.stack([store.regions(image).features.mean(0) for image in ids])
    return means / np.linalg.norm(means, axis=1, keepdims=True).clip(min=1e-12)
