"""What a report shows of checkpoints: their captions with attention, their settings and their curves."""

import logging
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from paracap.captioning.caption import Caption
from paracap.captioning.loading import load
from paracap.data.store import Store
from paracap.decoding import Decoding
from paracap.errors import ParacapError
from paracap.evaluation.score import Scores
from paracap.models.base.validation import gap_on_split
from paracap.progress import progress_bar
from paracap.reporting import history
from paracap.reporting.curves import COLUMNS
from paracap.reporting.page import Run
from paracap.vision.devices import Device

log = logging.getLogger(__name__)


class Checkpoints:
    """Each is known to fit the store and the options before any begins to caption."""

    def __init__(
        self, paths: Mapping[str, Path], store: Store, split: str, device: Device, decoding: Mapping[str, Any]
    ) -> None:
        self.paths, self.store, self.split = paths, store, split
        self.captioners = {name: load(path, device) for name, path in paths.items()}
        self.captions: dict[str, dict[str, Caption]] = {name: {} for name in paths}
        for captioner in self.captioners.values():
            model = captioner.model
            model.spec.check_extractor(store)
            model.decoding = model.decoding.changed(**decoding)
            model.generator.constraints()

    def caption(self, name: str, progress: bool) -> dict[str, str]:
        ids = self.store.split(self.split)
        with progress_bar("Captions", len(ids), shown=progress) as advance:
            written = self.captioners[name].backend.write_stored(self.store, ids, True)
            for image, caption in zip(ids, written, strict=True):
                self.captions[name][image] = caption
                advance()
        return {image: caption.text for image, caption in self.captions[name].items()}

    def run(self, name: str, scores: Scores) -> Run:
        model = self.captioners[name].model
        settings, usual = asdict(model.decoding), asdict(Decoding())
        method = settings.pop("method")
        changed = [f"{key} {value}" for key, value in settings.items() if value != usual[key]]
        described = ", ".join([type(model).__name__, f"{method} decoding", *changed])
        captions = [self.captions[name][image] for image in scores.ids]
        return Run(name, described, captions, scores, gap_on_split(model, self.store, self.split))

    def histories(self) -> dict[str, history.History]:
        """Of each folder once, under the names of its checkpoints. A copied checkpoint has none."""
        histories = {}
        for folder in dict.fromkeys(path.parent for path in self.paths.values()):
            names = " and ".join(name for name, path in self.paths.items() if path.parent == folder)
            if (folder / history.FILE).exists():
                try:
                    histories[names] = history.read_history(folder, COLUMNS)
                except ParacapError as error:
                    log.warning("Going on without the training curves: %s.", error)
        return histories
