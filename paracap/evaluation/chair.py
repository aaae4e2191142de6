"""CHAIR as a metric, over users' files."""

from collections.abc import Mapping, Sequence
from typing import Any

from paracap.data.readers.formats.paths import Paths
from paracap.data.readers.true_objects import Synonyms, TrueObjects
from paracap.metrics.base import Marks, Metric, ScoredImages, digest
from paracap.metrics.chair import chair


class Chair(Metric):
    """Gives `chair_s`, `chair_i` and `chair_recall`, and marks the `invented` objects.

    Args:
        true_objects: COCO's instance and caption files, or their folder; or a mapping from id to names, or
            its file.
        synonyms: CHAIR's `synonyms.txt`. By default, the class names and a short list of ours.
    """

    lower_is_better = ("chair_s", "chair_i")
    needs_references = False

    def __init__(self, true_objects: Paths | Mapping[Any, Any], synonyms: Synonyms | None = None) -> None:
        self.truth = TrueObjects(true_objects, synonyms)
        self._origin = "built-in" if synonyms is None else "given"

    def check(self, images: ScoredImages) -> None:
        self.truth.of(images.ids)

    def score(self, paragraphs: Sequence[str], images: ScoredImages) -> dict[str, Any]:
        mentions, truths = list(map(self.truth.matcher.mentions, paragraphs)), self.truth.of(images.ids)
        invented = [
            [(one.start, one.end) for one in own if one.name not in truth]
            for own, truth in zip(mentions, truths, strict=True)
        ]
        return {**chair(mentions, truths), "invented": Marks(invented)}

    def signature(self, images: ScoredImages) -> dict[str, str]:
        names = digest(f"{stems}{name}" for stems, name in self.truth.matcher.classes.items())
        truths = digest(",".join(sorted(truth)) for truth in self.truth.of(images.ids))
        return {"true-objects": truths, "synonyms": f"{self._origin}-{names}"}
