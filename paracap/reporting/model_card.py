"""An export's README, in the form that huggingface.co shows as a model card."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from paracap.data.feature_source import describe_source, is_from_photos
from paracap.decoding import Decoding
from paracap.evaluation.labels import PARAGRAPH_LEVEL


def model_card(
    saved: Mapping[str, Any], arguments: Mapping[str, Any], summary: Mapping[str, Any] | None
) -> str:
    """`saved` is a checkpoint's own entry. `summary` has a `split`, its `scores` and their `signature`."""
    source, base = saved["spec"]["feature_source"], saved["base"]
    name = saved["architecture"].rpartition(".")[2]
    header = {"library_name": "paracap", "pipeline_tag": "image-to-text", "tags": ["paragraph-captioning"]}
    if base and not Path(base["name"]).is_absolute():
        header["base_model"] = base["name"]
    usual = asdict(Decoding())
    settings = {
        "architecture": saved["architecture"],
        "arguments": {key: list(one) if isinstance(one, tuple) else one for key, one in arguments.items()},
        "base": base,
        "regions": describe_source(source),
        "phase": saved["phase"],
        "decoding": {key: value for key, value in saved["decoding"].items() if value != usual.get(key)},
    }
    image = "photo.jpg" if is_from_photos(source) else "features.npz"
    return f"""---
{yaml.safe_dump(header)}---

# A paracap {name} model

It describes an image in a paragraph. Such models invent objects and colours, so check what matters.

```python
import paracap

print(paracap.load("path/to/this/folder").caption("{image}").text)
```

## Scores

{_scores(saved, summary)}

## Settings

{_as_code(yaml.safe_dump(settings, sort_keys=False, allow_unicode=True))}
"""


def _scores(saved: Mapping[str, Any], summary: Mapping[str, Any] | None) -> str:
    if summary is None:
        cider = saved["val_cider"]
        known = "" if cider is None else f"Its run's last validation CIDEr was {cider:.2f}. "
        return f"{known}`paracap export --data STORE` adds scores with their signature."
    scores = summary["scores"]
    rows = [f"| {label} | {scores[key]:.2f} |" for key, label in PARAGRAPH_LEVEL.items() if key in scores]
    table = "\n".join([f"| On the {summary['split']} split | ×100 |", "|---|--:|", *rows])
    return f"{table}\n\nSignature:\n\n{_as_code(summary['signature'])}"


def _as_code(text: str) -> str:
    """Indented, since a user's text could close a fence."""
    return "\n".join(f"    {line}" for line in text.splitlines())
