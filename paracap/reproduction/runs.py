"""The runs that some tables need: their folders, their commands, and how far each has come."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from paracap.atomic import replacing
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.reproduction.settings import as_flags, describe_change, has_reward, of_phase, stacked
from paracap.reproduction.table_spec import Captioning, Row
from paracap.reproduction.trainings import Training
from paracap.training.run_folder import RunFolder

RECORD = "reproduce.json"
GAP = "grounding_gap"


@dataclass(frozen=True)
class Study:
    """What all runs in one `--out` share."""

    store: Store
    out: Path
    overlays: tuple[str, ...]
    split: str = "test"

    def runs_for(self, rows: Sequence[Row], seeds: Sequence[int]) -> list["RowRun"]:
        """Seed by seed, so that an interrupted job leaves whole seeds. First phases precede second ones."""
        trainings = dict.fromkeys(one for row in rows for one in row.training.phases)
        # First phases that others wait for go first, so that several processes are seldom idle.
        awaited = {one.start for one in trainings}
        ordered = sorted(trainings, key=lambda one: (len(one.phases), one not in awaited))
        captionings = {one: [row.captioning for row in rows if row.training == one] for one in ordered}
        return [RowRun(self, one, seed, captionings[one]) for seed in seeds for one in ordered]


@dataclass(frozen=True)
class RowRun:
    """One training with one seed. Its record is written only under its lock."""

    study: Study
    training: Training
    seed: int
    captionings: Sequence[Captioning] = field(default=(), compare=False)

    def __str__(self) -> str:
        return f"{self.training.name}, seed {self.seed}"

    @property
    def folder(self) -> RunFolder:
        return RunFolder(self.study.out / "runs" / self.training.name / f"seed{self.seed}")

    @property
    def log(self) -> Path:
        return self.folder.path / "fit.log"

    @property
    def first_phase(self) -> "RowRun | None":
        start = self.training.start
        return RowRun(self.study, start, self.seed) if isinstance(start, Training) else None

    def checkpoint(self, captioning: Captioning) -> Path:
        return self.folder.last if captioning.checkpoint == "last" else self.folder.best

    def predictions(self, captioning: Captioning) -> Path:
        return self.folder.path / f"predictions{captioning.suffix(self.study.split)}.json"

    def gap_key(self, captioning: Captioning) -> str:
        """In the record. The gap does not depend on decoding."""
        return GAP + Captioning(checkpoint=captioning.checkpoint).suffix(self.study.split)

    def gap(self, captioning: Captioning) -> float | None:
        return self.record().get(self.gap_key(captioning))

    def still_to_caption(self) -> list[Captioning]:
        return [
            one for one in self.captionings if self.gap(one) is None or not self.predictions(one).exists()
        ]

    def settings(self) -> dict[str, Any]:
        first = self.first_phase
        own = of_phase(stacked(self.training.layers(self.study.overlays)), self.training.rewarded)
        if own.get("self_critical.epochs") == 0:
            raise ParacapError(
                f"self_critical.epochs is 0, so {self.training.name} would not be trained. Make it 1 or more."
            )
        inherited = first.settings() if first else {}
        # A second phase's own recipe repeats the first's, unless one of them has been edited.
        return own | {f"first phase's {key}": one for key, one in inherited.items() if own.get(key) != one}

    def record(self) -> dict[str, Any]:
        path = self.folder.path / RECORD
        try:
            record = json.loads(path.read_bytes())
        except FileNotFoundError:
            return {}
        except ValueError:
            record = None
        if not (isinstance(record, dict) and {"store", "settings"} <= record.keys()):
            raise ParacapError(f"{path} is damaged. Remove {path.parent}, and the run is made again.")
        return record

    def update_record(self, **fields: Any) -> None:
        text = json.dumps(self.record() | fields, indent=2)
        with replacing(self.folder.path / RECORD) as file:
            file.write(f"{text}\n".encode())

    def next_step(self) -> Literal["train", "resume", "caption", "skip"]:
        if not self.record().get("trained"):
            return "resume" if self.folder.last.exists() else "train"
        return "caption" if self.still_to_caption() else "skip"

    def check(self) -> None:
        """Refuse a folder that holds the work of other settings, another store or another command."""
        path, settings = self.folder.path, self.settings()
        fix = "Name another --out, or remove that folder."
        files = [file.name for file in path.glob("[!.]*")]
        if files and RECORD not in files:
            raise ParacapError(f"{path} holds files that `reproduce` did not write. {fix}")
        step, first = self.next_step(), self.first_phase
        needed = list(map(self.checkpoint, self.still_to_caption())) if step == "caption" else []
        needed += [first.folder.best] if step == "train" and first and first.record().get("trained") else []
        if gone := next((file for file in needed if not file.exists()), None):
            raise ParacapError(
                f"{self} needs {gone}, which is gone. Remove its folder, and it is made again."
            )
        if step == "train":
            return  # such as a run that failed on a mistake in an overlay: nothing is lost
        record, store = self.record(), self.study.store
        if record["store"] != store.fingerprint:
            raise ParacapError(f"{path} was trained on another store than {store.path}. {fix}")
        if record["settings"] != settings:
            change = describe_change(record["settings"], settings)
            raise ParacapError(f"{path} was trained with other settings ({change}). {fix}")

    def setting_flags(self) -> list[str]:
        layers = self.training.layers(self.study.overlays)
        flags, settings = [flag for layer in layers for flag in as_flags(layer)], stacked(layers)
        if has_reward(settings) and not self.training.rewarded:
            flags += ["--reward", "null"]
        if self.training.start and settings.get("word_vectors"):
            flags += ["--word_vectors", "null"]
        return [*flags, "--data.path", str(self.study.store.path.absolute())]

    def arguments(self) -> list[str]:
        """The arguments of `paracap` that train or resume this run."""
        words = ["fit", *self.setting_flags(), "--seed_everything", self.seed, "--out", self.folder.path]
        first = self.first_phase
        if start := first.folder.best if first else self.training.start:
            # In a folder of its own, the second phase's best.ckpt cannot be the first's.
            words += ["--init_from", start]
        if self.folder.last.exists():
            words += ["--ckpt_path", self.folder.last]
        return list(map(str, words))

    def plan(self) -> str:
        """Lines for a shell: what would be done, as a comment, and the command if there is one."""
        step = self.next_step()
        command = [shlex.join(["paracap", *self.arguments()])] if step in ("train", "resume") else []
        return "\n".join([f"# {step} {self}", *command])
