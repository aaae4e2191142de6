"""The runs that some tables need: their folders, their commands, and how far each has come."""

import json
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from paracap.atomic import replacing
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.reproduction.papers import FIRST_PHASE, PaperTable, penalties_of
from paracap.reproduction.settings import describe_change, stacked_settings
from paracap.training.run_folder import RunFolder

RECORD = "reproduce.json"


@dataclass(frozen=True)
class Study:
    """What all runs in one `--out` share."""

    store: Store
    out: Path
    overlays: tuple[str, ...]

    def runs_for(self, tables: Iterable[PaperTable], seeds: Sequence[int]) -> list["RowRun"]:
        """Seed by seed, so that an interrupted job leaves whole seeds. First phases precede second ones."""
        wanted = [row.recipe for table in tables for row in table.rows]
        recipes = dict.fromkeys(one for recipe in wanted for one in (FIRST_PHASE.get(recipe, recipe), recipe))
        # First phases that others wait for go first, so that several processes are seldom idle.
        awaited = {FIRST_PHASE.get(recipe) for recipe in recipes}
        ordered = sorted(recipes, key=lambda recipe: (recipe not in awaited, recipe in FIRST_PHASE))
        return [RowRun(self, recipe, seed) for seed in seeds for recipe in ordered]


@dataclass(frozen=True)
class RowRun:
    """One phase of one recipe with one seed. Its record is written only under its lock."""

    study: Study
    recipe: str
    seed: int

    def __str__(self) -> str:
        return f"{self.recipe}, seed {self.seed}"

    @property
    def folder(self) -> RunFolder:
        return RunFolder(self.study.out / "runs" / self.recipe / f"seed{self.seed}")

    @property
    def log(self) -> Path:
        return self.folder.path / "fit.log"

    @property
    def first_phase(self) -> "RowRun | None":
        recipe = FIRST_PHASE.get(self.recipe)
        return RowRun(self.study, recipe, self.seed) if recipe else None

    def predictions(self, trigram_penalty: int | None) -> Path:
        variant = "" if trigram_penalty is None else f"_penalty{trigram_penalty}"
        return self.folder.path / f"predictions{variant}.json"

    def settings(self) -> dict[str, Any]:
        first = self.first_phase
        own = stacked_settings(self.recipe, self.study.overlays, rewarded=first is not None)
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
        record = self.record()
        if not record.get("trained"):
            return "resume" if self.folder.last.exists() else "train"
        written = all(self.predictions(penalty).exists() for penalty in penalties_of(self.recipe))
        return "skip" if written and "grounding_gap" in record else "caption"

    def check(self) -> None:
        """Refuse a folder that holds the work of other settings, another store or another command."""
        path, settings = self.folder.path, self.settings()
        mend = "Name another --out, or remove that folder."
        files = [file.name for file in path.glob("[!.]*")]
        if files and RECORD not in files:
            raise ParacapError(f"{path} holds files that `reproduce` did not write. {mend}")
        if self.next_step() == "train":
            return  # such as a run that failed on a mistake in an overlay: nothing is lost
        record, store = self.record(), self.study.store
        if record["store"] != store.fingerprint:
            raise ParacapError(f"{path} was trained on another store than {store.path}. {mend}")
        if record["settings"] != settings:
            change = describe_change(record["settings"], settings)
            raise ParacapError(f"{path} was trained with other settings ({change}). {mend}")

    def arguments(self) -> list[str]:
        """The arguments of `paracap` that train or resume this run."""
        words: list[object] = ["fit"]
        for name in (self.recipe, *self.study.overlays):
            words += ["-c", name]
        words += ["--data.path", self.study.store.path.absolute(), "--seed_everything", self.seed]
        words += ["--out", self.folder.path]
        if first := self.first_phase:
            # In a folder of its own, the second phase's best.ckpt cannot be the first's.
            words += ["--init_from", first.folder.best]
        if self.folder.last.exists():
            words += ["--ckpt_path", self.folder.last]
        return list(map(str, words))

    def plan(self) -> str:
        """Lines for a shell: what would be done, as a comment, and the command if there is one."""
        step = self.next_step()
        command = [shlex.join(["paracap", *self.arguments()])] if step in ("train", "resume") else []
        return "\n".join([f"# {step} {self}", *command])
