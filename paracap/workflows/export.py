"""From a checkpoint to a folder that can be shared."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from paracap.captioning.loading import load
from paracap.data.readers.formats.paths import PathLike
from paracap.data.store import Store
from paracap.evaluation.score import score
from paracap.hub.exports import write_export
from paracap.models import Pretrained
from paracap.models.base import checkpoint as checkpoints
from paracap.models.base.model import OBJECTIVE
from paracap.outputs import ADAPTER_FILES, EXPORT
from paracap.reporting.model_card import model_card
from paracap.vision.devices import Device


def export(
    checkpoint: PathLike,
    out: PathLike,
    *,
    data: Store | PathLike | None = None,
    split: str = "test",
    metrics: str | Sequence[str] = "bleu,meteor,rouge_l,cider",
    device: Device = None,
    extractor: PathLike | None = None,
) -> Path:
    """Write a model as safetensors, JSON and a model card, with no training text. Return the folder.

    Args:
        checkpoint: The model's checkpoint.
        out: A new folder, or an earlier export to replace.
        data: A store to score the model on, for the card. Without one, the card has the validation's scores.
        split: The store's split.
        metrics: As for `score`.
        device: Such as `cpu` or `cuda:1`. By default a GPU, if there is one.
        extractor: A copy of the checkpoint's extractor, if that has moved.
    """
    saved = checkpoints.read(checkpoint)
    shared = _without_training_data(saved)
    with EXPORT.writing(out) as folder:
        write_export(folder, shared)
        captioner = load(folder, device, extractor)  # so the scores are those that its users will get
        summary = shared[checkpoints.KEY]["validation"]
        if data is not None:
            predictions = captioner.caption_store(data, split, progress=True)
            scores = score(predictions, data, metrics, split=split)
            summary = {"split": split, "scores": dict(scores), "signature": scores["signature"]}
        if isinstance(model := captioner.model, Pretrained):
            base = shared[checkpoints.KEY]["base"]
            model.language.save_adapter(folder, base["name"], base["revision"])
        card = model_card(shared[checkpoints.KEY], shared["hyper_parameters"], summary)
        (folder / "README.md").write_text(card, encoding="utf-8")
    if not isinstance(model, Pretrained):  # an earlier export's adapter would pass for this model's
        for name in ADAPTER_FILES:
            Path(out, name).expanduser().unlink(missing_ok=True)
    return Path(out).expanduser()


def _without_training_data(saved: dict[str, Any]) -> dict[str, Any]:
    """Only what is named here goes out. The document frequencies hold the training text's n-grams."""
    own = saved[checkpoints.KEY]
    kept = {
        key: own.get(key) for key in ("architecture", "decoding", "phase", "val_cider", "validation", "base")
    }
    spec = own["spec"] | (
        {"vocabulary": []} if own["architecture"] == checkpoints.class_path(Pretrained) else {}
    )
    return {
        checkpoints.KEY: {"format": checkpoints.FORMAT, **kept, "spec": spec, "frequencies": None},
        "hyper_parameters": dict(saved["hyper_parameters"]),
        "state_dict": {
            name: one for name, one in saved["state_dict"].items() if not name.startswith(OBJECTIVE)
        },
    }
