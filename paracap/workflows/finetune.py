"""From a reviewed folder to a fine-tuned model, and to whether that is the better one."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from paracap.captioning.loading import load
from paracap.captioning.loading import pretrained as untuned
from paracap.captioning.records import write_predictions
from paracap.captioning.review import Review
from paracap.data.readers.formats.paths import PathLike
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.evaluation.compare import Comparison, compare
from paracap.evaluation.labels import label_of
from paracap.hub import DEFAULT_MODEL
from paracap.metrics.base import ScoredImages
from paracap.metrics.language import is_english
from paracap.text.display import counted, printable
from paracap.vision.album import photos_of
from paracap.vision.devices import choose_device, uses_bfloat16
from paracap.workflows.fit import fit
from paracap.workflows.prepare.job import prepare

HELD_OUT = 0.2
FEWEST_HELD_OUT = 10  # The bootstrap's interval is too narrow below that.
_FEWEST = 5


class Finetuned(NamedTuple):
    checkpoint: Path
    comparison: Comparison | None  # None with too few photos
    verdict: str


def finetune(
    folder: PathLike,
    *,
    out: PathLike,
    table: PathLike | None = None,
    unreviewed: bool = False,
    pretrained: PathLike = DEFAULT_MODEL,
    epochs: int = 3,
    words: str | None = None,
) -> Finetuned:
    """Train an adapter on four fifths of the reviewed paragraphs, and test it on the rest.

    Args:
        folder: The photos. Paragraphs that a person edited, wrote or accepted count as reviewed.
        out: A folder for the store, the run, and both models' paragraphs for the held-out photos.
        table: The file of the paragraphs. By default the folder's own, or else its sidecars.
        unreviewed: Also take the model's paragraphs that nobody has accepted.
        pretrained: The vision-language model, by hub id or folder.
        epochs: Passes over the paragraphs.
        words: `ptb`, `spaces` or `characters`, as in `prepare`.
    """
    out, review = Path(out).expanduser(), Review(folder, table)
    if any((out / "run").glob("*.ckpt")):
        raise ParacapError(f"{printable(out)} holds a trained model; name another --out")
    items = [one for one in review if one.text and (one.is_reviewed or unreviewed)]
    if len(items) < _FEWEST:
        raise ParacapError(
            f"{printable(review.path)} has {counted(len(items), 'reviewed paragraph')}, and needs {_FEWEST}; "
            "review more with `paracap ui`, name their file as --table, or add --unreviewed"
        )
    with TemporaryDirectory() as temporary:
        rows = Path(temporary, "reviewed.json")
        rows.write_text(json.dumps([{"file_name": one.name, "caption": one.text} for one in items]))
        store = prepare(
            rows,
            out=out / "store",
            images=review.path,
            extractor=pretrained,
            bfloat16=uses_bfloat16(None, choose_device(None)),
            words=words,
            skip_missing=True,
            skip_empty=True,
            min_count=1,
            val_fraction=0,
            test_fraction=HELD_OUT,
        )
    # One device, since each further one would start this whole call again.
    settings = {"trainer.max_epochs": epochs, "trainer.devices": 1, "trainer.logger": []}
    settings["decoding.min_paragraph_words"] = 0  # The recipe's minimum is filled with "There are no dogs".
    checkpoint = fit("pretrained", data=store, out=out / "run", settings=settings) / "best.ckpt"
    if (count := len(store.splits["test"])) < FEWEST_HELD_OUT:
        return Finetuned(
            checkpoint,
            None,
            f"With {counted(count, 'held-out photo')}, there are too few to tell whether it beats the "
            f"untuned model. That takes {FEWEST_HELD_OUT / HELD_OUT:.0f} reviewed paragraphs.",
        )
    return Finetuned(checkpoint, *_tested(checkpoint, pretrained, store, review.path, out))


def _tested(
    checkpoint: Path, base: PathLike, store: Store, folder: Path, out: Path
) -> tuple[Comparison, str]:
    ids = store.split("test")
    captions = untuned(base).caption(photos_of([folder], ScoredImages(ids, [])))
    runs = {
        "untuned": {image: one.text if one else "" for image, one in zip(ids, captions, strict=True)},
        "fine-tuned": load(checkpoint).caption_store(store, progress=True),
    }
    for name, paragraphs in runs.items():
        write_predictions(paragraphs, out / f"{name}.json")
    # Of the cheap scores, METEOR agrees best with people, but it knows only English.
    key = "meteor" if is_english([text for image in ids for text in store.texts(image)]) else "rouge_l"
    comparison = compare(runs, store, [key, "cider"], split="test")
    return comparison, verdict_of(comparison, key)


def verdict_of(comparison: Comparison, key: str) -> str:
    result = comparison["runs"]["fine-tuned"][key]
    low, high = result["difference_interval"]
    outcome = "beats" if low > 0 else "is worse than" if high < 0 else "cannot be told from"
    return (
        f"On {comparison['images']} held-out photos, the fine-tuned model {outcome} the untuned one: "
        f"{label_of(key)} {result['difference']:+.1f}, with the 95% interval [{low:+.1f}, {high:+.1f}]."
    )
