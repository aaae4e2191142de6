"""The whole way through on drawn scenes, whose paragraphs can be checked against the truth."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from paracap import outputs
from paracap.atomic import replacing
from paracap.captioning.loading import load
from paracap.captioning.records import write_predictions
from paracap.data.scenes import SceneFiles, write_scenes
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.metrics.selection import METRICS
from paracap.training.run_folder import RunFolder
from paracap.workflows.fit import fit
from paracap.workflows.prepare.job import prepare
from paracap.workflows.report import report


@dataclass(frozen=True)
class DemoResult:
    folder: Path
    files: SceneFiles
    paragraphs: dict[str, str]  # of the scenes that training never saw

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @cached_property
    def truths(self) -> list[bool]:
        """For every sentence written, whether it is true of its scene."""
        return [
            true for image, text in self.paragraphs.items() for true in self.files.scenes[image].check(text)
        ]

    @property
    def true_share(self) -> float:
        return sum(self.truths) / len(self.truths)


def demo(out: str | Path | None = None, scenes: int = 2000, epochs: int = 14) -> DemoResult:
    """Draw scenes, prepare a store, train a small Bypass network, describe the test scenes and report.

    Args:
        out: Where everything goes. By default, a new folder under `runs/demo`.
        scenes: How many to draw.
        epochs: How long to train.
    """
    folder = Path(out).expanduser() if out else RunFolder.numbered(Path("runs", "demo")).path
    run, store = RunFolder(folder / "run"), folder / "store"
    _take_over(folder, run, store)
    files = write_scenes(folder / "scenes", scenes)
    prepared = prepare(files.annotations, files.features, splits=files.splits, out=store, tagger="textblob")
    _mark(folder, prepared.fingerprint)
    settings = {
        "model.dropout": 0.0,  # every scene is new, so there is little to learn by heart
        "model.lr_decay": 0.8,  # slower than small's, since an epoch is short
        "model.lr_decay_epochs": 6,
        "trainer.max_epochs": epochs,
        "trainer.devices": 1,
    }
    fit("bypass_xe", "small", data=store, out=run.path, settings=settings)
    paragraphs = load(run.best).caption_store(store, "test")
    write_predictions(paragraphs, folder / "predictions.json")
    result = DemoResult(folder, files, paragraphs)
    quick = [name for name in METRICS if name != "meteor"]  # its first use builds a cache
    report(run.best, store, result.report, images=files.pictures, metrics=quick, progress=False)
    return result


def _take_over(folder: Path, run: RunFolder, store: Path) -> None:
    """Clear an earlier demo's run, once nothing that the user has put in the folder since is in the way."""
    outputs.DEMO.check(folder)
    outputs.SCENES.check(folder / "scenes")
    outputs.PREDICTIONS.check(folder / "predictions.json")
    outputs.REPORT.check(folder / "report.html")
    fingerprint = Store(store).fingerprint if Store.is_store(store) else None
    if fingerprint and _marker(fingerprint) != (folder / outputs.DEMO.marker_file).read_bytes():
        raise ParacapError(
            f"{store} is not the earlier demo's store, so it is not replaced; "
            "choose another place, or remove it yourself"
        )
    _mark(folder, fingerprint)
    if run.path.exists():
        run.clear()


def _mark(folder: Path, fingerprint: str | None) -> None:
    with replacing(folder / outputs.DEMO.marker_file) as file:
        file.write(_marker(fingerprint))


def _marker(fingerprint: str | None) -> bytes:
    return json.dumps({"paracap_demo": {"store": fingerprint}}).encode()
