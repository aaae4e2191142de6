"""A captioner from checkpoints, from an export, or from a pretrained model as it is."""

import os
from collections.abc import Sequence

import torch

from paracap.data.feature_source import is_from_photos
from paracap.data.readers.formats.paths import PathLike
from paracap.data.spec import DataSpec
from paracap.data.tokenizer import Caps
from paracap.decoding import Decoding
from paracap.errors import ParacapError
from paracap.hub import DEFAULT_MODEL
from paracap.hub.download import full_name, needing_the_extra
from paracap.models import ParagraphModel, Pretrained
from paracap.models.base import checkpoint as checkpoints
from paracap.text.vocabulary import Vocabulary
from paracap.vision.devices import Device, choose_device, uses_bfloat16
from paracap.vision.extractor import Extractor
from paracap.workflows.caption import Captioner, require_alike

# Shorter requests get some 20 words, and the rest would be filler.
PROMPT = "Write a detailed paragraph about what you see."
# The sentence that reaches 55 words is the last, which gives about 60.
ZERO_SHOT_DECODING = Decoding(
    trigram_penalty=2, bigram_penalty=1.5, min_paragraph_words=55, max_paragraph_words=55
)


def load(
    path: PathLike | Sequence[PathLike],
    device: Device = None,
    extractor: PathLike | None = None,
    bfloat16: bool = False,
) -> Captioner:
    """The captioner in a checkpoint or an export, or the ensemble of several.

    Args:
        path: A `.ckpt` file, an export's folder or its id on the hub; or a list of them.
        device: By default a GPU, if there is one.
        extractor: A copy of the extractor or base model, needed only where the one that is named has moved.
        bfloat16: Run a fine-tuned model in it, which is faster. Its scores then depend on the machine.
    """
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    models = [
        ParagraphModel.load_from_checkpoint(one, choose_device(device), **_relocated(one, extractor))
        for one in paths
    ]
    require_alike(models, paths)
    for model, one in zip(models, paths, strict=True):
        if isinstance(model, Pretrained):
            in_bfloat16 = uses_bfloat16(bfloat16, model.device)
            model.language.cast_base(torch.bfloat16 if in_bfloat16 else torch.float32)
        elif bfloat16:
            raise ParacapError(f"{one} is no pretrained model, and writes in float32. Leave out --bfloat16.")
    return Captioner(models)


def pretrained(
    name: PathLike = DEFAULT_MODEL,
    prompt: str | None = None,
    device: Device = None,
    bfloat16: bool | None = None,
) -> Captioner:
    """A vision-language model as it is, with no training.

    Args:
        name: Its id on the hub, or its folder.
        prompt: What it is asked, beside each photo. With the default one, it is held to plain prose.
        device: By default a GPU, if there is one.
        bfloat16: Whether it reads and writes in it. By default, where the device is built for it.
    """
    bfloat16 = uses_bfloat16(bfloat16, choose_device(device))
    with needing_the_extra("pretrained models"):
        from paracap.hub.vision_language import VisionLanguageModel

        files = VisionLanguageModel(name)
    extractor = Extractor(files.name, device=device, revision=files.revision, bfloat16=bfloat16)
    spec = DataSpec(
        Vocabulary([]), files.config.get_text_config().hidden_size, Caps(20, 80), extractor.source
    )
    asked = PROMPT if prompt is None else prompt
    model = Pretrained(
        spec, asked, plain_prose=prompt is None, rank=0, bfloat16=bfloat16, decoding=ZERO_SHOT_DECODING
    )
    captioner = Captioner(model.to(extractor.device))
    captioner.extractor = extractor
    return captioner


def _relocated(path: PathLike, extractor: PathLike | None) -> dict[str, DataSpec]:
    if extractor is None:
        return {}
    spec = DataSpec.from_dict(checkpoints.read(path)[checkpoints.KEY]["spec"])
    if is_from_photos(spec.feature_source):
        spec.feature_source |= {"extractor": full_name(extractor), "revision": None}
    return {"spec": spec}
