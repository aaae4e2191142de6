"""The whole way through on drawn scenes, whose paragraphs can be checked against the truth."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from paracap.data.scenes import SceneFiles, write_scenes
from paracap.metrics.evaluation import METRICS
from paracap.training.run_folder import RunFolder
from paracap.workflows.caption import load
from paracap.workflows.fit import fit
from paracap.workflows.predictions import write_predictions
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
    """Draw scenes, prepare a store, train a small Bypass network, describe the test scenes and report."""
    folder = Path(out).expanduser() if out else RunFolder.numbered(Path("runs", "demo")).path
    run, store = RunFolder(folder / "run"), folder / "store"
    run.require_unused()
    files = write_scenes(folder / "scenes", scenes)
    prepare(files.annotations, files.features, splits=files.splits, out=store, tagger="textblob")
    settings = {
        "model.dropout": 0.0,  # every scene is new, so there is little to learn by heart
        "trainer.max_epochs": epochs,
        "trainer.devices": 1,
        "trainer.enable_model_summary": False,
    }
    fit("bypass_xe", "small", data=store, out=run.path, settings=settings)
    paragraphs = load(run.best).caption_store(store, "test")
    write_predictions(paragraphs, folder / "predictions.json")
    result = DemoResult(folder, files, paragraphs)
    without_java = [name for name in METRICS if name != "meteor"]
    report(run.best, store, result.report, images=files.pictures, metrics=without_java, progress=False)
    return result
