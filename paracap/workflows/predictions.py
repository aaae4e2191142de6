"""Paragraphs as a COCO results file."""

import json
from collections.abc import Mapping
from pathlib import Path

from paracap.data.readers.ids import public_id
from paracap.outputs import PREDICTIONS


def write_predictions(paragraphs: Mapping[str, str], path: str | Path) -> None:
    rows = (
        json.dumps({"image_id": public_id(image_id), "caption": text})
        for image_id, text in paragraphs.items()
    )
    with PREDICTIONS.writing(path) as file:
        file.write(("[\n" + ",\n".join(rows) + "\n]\n").encode())
