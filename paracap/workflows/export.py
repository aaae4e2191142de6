"""From a checkpoint to a folder that can be shared."""

from collections.abc import Sequence
from pathlib import Path

from paracap.captioning.loading import load
from paracap.data.readers.formats.paths import PathLike
from paracap.data.store import Store
from paracap.evaluation.score import score
from paracap.hub.download import UNNAMED_FOLDER
from paracap.hub.exports import write_export
from paracap.models import Pretrained
from paracap.models.base import checkpoint as checkpoints
from paracap.outputs import ADAPTER_FILES, EXPORT
from paracap.reporting.model_card import earlier_card, model_card
from paracap.training.sharing import shareable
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
    """Write a model as safetensors, JSON and a model card, with no training text or path. Return the folder.

    Args:
        checkpoint: The model's checkpoint.
        out: A new folder, or an earlier export to replace. What you have added to its card stays.
        data: A store to score the model on, for the card. Without one, the card has the validation's scores.
        split: The store's split.
        metrics: As for `score`.
        device: Such as `cpu` or `cuda:1`. By default a GPU, if there is one.
        extractor: A copy of the checkpoint's extractor, if that has moved.
    """
    saved = checkpoints.read(checkpoint)
    shared, earlier = shareable(saved), earlier_card(EXPORT.check(out) / "README.md")
    if shared[checkpoints.KEY]["spec"]["feature_source"].get("extractor") == UNNAMED_FOLDER:
        extractor = extractor or saved[checkpoints.KEY]["spec"]["feature_source"]["extractor"]
    with EXPORT.writing(out) as folder:
        write_export(folder, shared)
        captioner = load(folder, device, extractor)  # so the scores are those that its users will get
        summary = shared[checkpoints.KEY]["validation"]
        if data is not None:
            predictions = captioner.caption_store(data, split, progress=True)
            scores = score(predictions, data, metrics, split=split)
            summary = {"split": split, "scores": dict(scores), "signature": scores["signature"]}
        if isinstance(model := captioner.model, Pretrained):
            base, files = shared[checkpoints.KEY]["base"], model.files
            model.language.save_adapter(folder, base["revision"] and base["name"], base["revision"])
            is_chat = bool(files.processor.chat_template)
            shared["inputs"] = {
                "prompt": model.prompt,
                "image_options": files.image_options,
                "is_chat": is_chat,
            }
            write_export(folder, shared)
        (folder / "README.md").write_text(model_card(shared, summary, earlier), encoding="utf-8")
    if not isinstance(model, Pretrained):  # an earlier export's adapter would pass for this model's
        for name in ADAPTER_FILES:
            Path(out, name).expanduser().unlink(missing_ok=True)
    return Path(out).expanduser()
