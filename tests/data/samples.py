"""A tiny data set, and ways to write it down."""

import json

import numpy as np

from paracap.data.features.tsv import tsv_line
from paracap.data.records import ImageRegions
from paracap.workflows.prepare.job import prepare

TEXTS = {
    "17": 'A man sits in a café. He is tall, and his hat says "Stop".',
    "285721": "A dog runs; it's brown.",
    "1159367": "Two cats sleep.\nOne is grey.",
    "2354019": "A red bus is on the street.",
}
SPLIT_OF = {"17": "train", "285721": "train", "1159367": "val", "2354019": "test"}
ROWS = [
    {"image_id": int(image), "paragraph": text, "split": SPLIT_OF[image]} for image, text in TEXTS.items()
]


def random_regions(count, dim=5, seed=0):
    rng = np.random.default_rng([seed, count])
    corners = rng.integers(0, 200, (count, 2))
    boxes = np.hstack([corners, corners + rng.integers(1, 200, (count, 2))]).astype(np.float32)
    return ImageRegions(rng.standard_normal((count, dim), np.float32), boxes, (640, 480))


REGIONS = {image: random_regions(count) for image, count in zip(TEXTS, (3, 1, 7, 2), strict=True)}


def write(path, content):
    """Bytes and text as they are, anything else as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def names_in(folder):
    return sorted(entry.name for entry in folder.iterdir())


def tsv(regions=REGIONS):
    return "".join(tsv_line(image, each) for image, each in regions.items())


def prepare_sample(folder, rows=ROWS, regions=REGIONS, **options):
    defaults = {"out": folder / "store", "tagger": "textblob", "min_count": 1, "progress": False}
    if "features" not in options:
        options["features"] = write(folder / "features.tsv", tsv(regions))
    return prepare(write(folder / "paragraphs.json", rows), **defaults | options)


def assert_same_regions(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours is None) == (theirs is None)
        np.testing.assert_array_equal(ours, theirs)
