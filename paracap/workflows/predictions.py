"""Paragraphs as a COCO results file."""

import json
from collections.abc import Mapping
from pathlib import Path

from paracap.atomic import replacing
from paracap.data.readers.ids import public_id


def write_predictions(paragraphs: Mapping[str, str], path: str | Path) -> None:
    rows = (
        json.dumps({"image_id": public_id(image_id), "caption": text})
        for image_id, text in paragraphs.items()
    )
    with replacing(Path(path).expanduser()) as file:
        file.write(("[\n" + ",\n".join(rows) + "\n]\n").encode())
