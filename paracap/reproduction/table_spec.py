"""What a table's file says: its rows, their published scores, and the claims on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from paracap.reproduction.trainings import Training, short_digest


@dataclass(frozen=True)
class Captioning:
    """Which of a run's checkpoints writes a row's paragraphs, and with what changes to its decoding."""

    decoding: Mapping[str, Any] = field(default_factory=dict)
    checkpoint: str = "best"

    def suffix(self, split: str) -> str:
        """What tells its predictions from the run's others."""
        parts = [one for one in (split, self.checkpoint) if one not in ("test", "best")]
        if list(self.decoding) == ["trigram_penalty"]:
            parts.append(f"penalty{self.decoding['trigram_penalty']}".removesuffix(".0"))
        elif self.decoding:
            parts.append(short_digest(self.decoding))
        return "".join(f"_{part}" for part in parts)


class Row(NamedTuple):
    training: Training
    captioning: Captioning


class Claim(NamedTuple):
    """Such as "Bypass beats Baseline". It is tested separately on each metric."""

    row: str
    verb: str
    other: str
    metrics: Sequence[str]


@dataclass(frozen=True)
class TableSpec:
    path: Path
    title: str
    columns: Sequence[str]
    rows: Mapping[str, Row]  # by label, those that are trained
    files: Mapping[str, Path]  # by label, the predictions of those that were trained elsewhere
    annotations: Mapping[str, Mapping[str, Any]]  # every row's `published` and `note`, in the file's order
    claims: Sequence[Claim]
    notes: Sequence[str]
    scoring: Mapping[str, Any]
    benchmark: str | None
    figure: str | None
