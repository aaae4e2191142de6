"""What tables and plots call the scores and the runs."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from paracap.data.readers.formats.paths import PathLike
from paracap.errors import ParacapError
from paracap.text.display import printable

BLEU = {f"bleu{order}": f"BLEU-{order}" for order in range(1, 5)}
PARAGRAPH_LEVEL = BLEU | {
    "rouge_l": "ROUGE-L",
    "cider": "CIDEr",
    "cider_no_length_penalty": "CIDEr, no length penalty",
    "meteor": "METEOR",
}
SENTENCE_LEVEL = {
    f"sentence_{key}": label for key, label in (BLEU | {"cider": "CIDEr*", "meteor": "METEOR"}).items()
}
DIAGNOSTICS = {
    "immediate_repetition": "Immediate repetition (%)",
    "delayed_repetition": "Delayed repetition (%)",
    "repeated_trigrams": "Repeated trigrams (%)",
    "bad_endings": "Bad endings (%)",
    "coverage": "Object coverage (%)",
    "object_precision": "Object precision (%)",
    "words": "Words",
    "sentences": "Sentences",
    **{f"distinct{order}": f"Distinct {order}-grams (%)" for order in range(1, 5)},
    "distinct_first_sentences": "Distinct first sentences",
}
CHAIR = {"chair_s": "CHAIRs", "chair_i": "CHAIRi", "chair_recall": "CHAIR recall"}
CHAIR |= {f"{key}_no_negations": f"{label}, no negations" for key, label in CHAIR.items()}
IMAGE_LEVEL = CHAIR | {"clip_score": "CLIPScore", "retrieval_at_1": "Retrieval at 1"}
IMAGE_LEVEL |= {"support": "Mean support", "supported": "Supported sentences (%)"}
LABELS = PARAGRAPH_LEVEL | IMAGE_LEVEL
LABELS |= {key: f"Sentence {label}" for key, label in SENTENCE_LEVEL.items()} | DIAGNOSTICS

_NO_BEST = re.compile(r"words|sentences|distinct(\d|_first_sentences)|grounding_gap")  # more is not better
# Every run has a best.ckpt, and many are number 0 or seed0.
_GENERIC_NAME = re.compile(r"(seed)?\d+|.*\.ckpt")


def label_of(key: str) -> str:
    """A user's own metric goes by its key."""
    return LABELS.get(key, key)


def best_of(scores: Mapping[str, float], key: str, lower_is_better: Collection[str]) -> set[str]:
    """The runs whose score is the best as a table shows it. There is none where all tie."""
    shown = {name: round(score, 2) for name, score in scores.items()}
    if _NO_BEST.fullmatch(key) or len(set(shown.values())) < 2:
        return set()
    best = (min if key in lower_is_better else max)(shown.values())
    return {name for name, score in shown.items() if score == best}


def name_runs(paths: Sequence[PathLike]) -> dict[str, Path]:
    """Name run folders or checkpoints by the shortest ends of their paths that tell them apart."""
    found = [Path(os.path.normpath(Path(path).expanduser().absolute())) for path in paths]
    if len(set(found)) < len(found):
        raise ParacapError(f"{printable(max(found, key=found.count))} is named twice; give each run once")
    depth = 1
    while len(set(names := [_path_suffix(path, depth) for path in found])) < len(found):
        depth += 1
    return dict(zip(names, found, strict=True))


def _path_suffix(path: Path, depth: int) -> str:
    while depth < len(path.parts) and _GENERIC_NAME.fullmatch(path.parts[-depth]):
        depth += 1
    return Path(*path.parts[-depth:]).as_posix()
