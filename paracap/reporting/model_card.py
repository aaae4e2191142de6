"""An export's README, in the form that huggingface.co shows as a model card."""

import re
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from paracap.data.feature_source import describe_source, is_from_photos
from paracap.data.readers.formats.text_files import read_contents
from paracap.decoding import Decoding
from paracap.errors import ParacapError
from paracap.evaluation.labels import PARAGRAPH_LEVEL
from paracap.hub.download import UNNAMED_FOLDER

_OPENING = "<!-- paracap export writes from here to its end mark. Add your own text outside. ({:08x}) -->\n"
_END = "<!-- end of paracap's part -->\n"
_OWN_PART = re.compile(rf"<!-- paracap export [^\n]*\((\w+)\) -->\n(.*?){_END.strip()}\n?", re.DOTALL)
_BASE_MODEL = re.compile(r"^base_model: .*\n", re.MULTILINE)


def earlier_card(path: Path) -> str | None:
    """Its text, provided that a new card can replace paracap's part without losing a word of the user's."""
    if not (path.is_file() and (text := read_contents(path).text).strip()):
        return None
    if not (part := _OWN_PART.search(text)) or int(part[1], 16) != _checksum(part[2]):
        fix = "move your text outside paracap's marks" if part else "move it away, and add your text again"
        raise ParacapError(f"{path} may hold text of yours where the new model card would go; {fix}")
    return text


def model_card(shared: Mapping[str, Any], summary: Mapping[str, Any] | None, earlier: str | None) -> str:
    """`shared` is a shareable checkpoint. `summary` has a `split`, its `scores` and their `signature`."""
    own, base = _own_part(shared, summary), shared["paracap"]["base"]
    marked = _OPENING.format(_checksum(own)) + own + _END
    base_model = yaml.safe_dump({"base_model": base["name"]}) if base and base["revision"] else ""
    if earlier:
        return _OWN_PART.sub(lambda _: marked, _BASE_MODEL.sub(lambda _: base_model, earlier, 1), 1)
    header = {"library_name": "paracap", "pipeline_tag": "image-to-text", "tags": ["paragraph-captioning"]}
    return f"---\n{base_model}{yaml.safe_dump(header)}---\n\n{marked}"


def _checksum(text: str) -> int:
    """An editor may change the white space."""
    return zlib.crc32("".join(text.split()).encode())


def _own_part(shared: Mapping[str, Any], summary: Mapping[str, Any] | None) -> str:
    saved, arguments, usual = shared["paracap"], shared["hyper_parameters"], asdict(Decoding())
    source = saved["spec"]["feature_source"]
    settings = {
        "architecture": saved["architecture"],
        "arguments": {key: list(one) if isinstance(one, tuple) else one for key, one in arguments.items()},
        "base": saved["base"],
        "regions": describe_source(source),
        "phase": saved["phase"],
        "decoding": {key: value for key, value in saved["decoding"].items() if value != usual.get(key)},
    }
    image = "photo.jpg" if is_from_photos(source) else "features.npz"
    extractor = ', extractor="path/to/the/base"' * (source.get("extractor") == UNNAMED_FOLDER)
    return f"""
# A paracap {saved["architecture"].rpartition(".")[2]} model

It describes an image in a paragraph. Such models invent objects and colours, so check what matters.

```python
import paracap

print(paracap.load("path/to/this/folder"{extractor}).caption("{image}").text)
```
{_in_peft(saved["base"], shared["inputs"]) if "inputs" in shared else ""}
## Scores

{_scores(saved, summary)}

## Settings

{_as_code(yaml.safe_dump(settings, sort_keys=False, allow_unicode=True))}

"""


def _in_peft(base: Mapping[str, Any], inputs: Mapping[str, Any]) -> str:
    pinned = f"{base['name']!r}, revision={base['revision']!r}" if base["revision"] else '"path/to/the/base"'
    content = '[{"type": "image", "image": photo}, {"type": "text", "text": prompt}]'
    text = f'processor.apply_chat_template([{{"role": "user", "content": {content}}}], **opening)'
    opening = 'opening = {"add_generation_prompt": True, "enable_thinking": False}\n' * inputs["is_chat"]
    return f"""
The adapter also works without paracap, and so without its penalties and length limits. It needs this prompt
and these image options, which it was trained with.

```python
import torch
from peft import PeftModel
from transformers import AutoModelForImageTextToText, AutoProcessor
from transformers.image_utils import load_image

processor = AutoProcessor.from_pretrained({pinned})
base = AutoModelForImageTextToText.from_pretrained({pinned}, dtype=torch.float32)
model = PeftModel.from_pretrained(base, "path/to/this/folder")

photo, prompt, options = load_image("photo.jpg"), {inputs["prompt"]!r}, {inputs["image_options"]!r}
{opening}text = {text if opening else "prompt"}
inputs = processor(text=[text], images=[photo], return_tensors="pt", **options)
ids = model.generate(**inputs, max_new_tokens=200, do_sample=False, repetition_penalty=1.0)
print(processor.decode(ids[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True).strip())
```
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
