"""CHAIR as a metric, over users' files."""

from collections.abc import Mapping, Sequence
from typing import Any

from paracap.data.readers.formats.paths import Paths
from paracap.data.readers.true_objects import Synonyms, TrueObjects
from paracap.metrics.base import Marks, Metric, ScoredImages, digest
from paracap.metrics.chair import chair


class Chair(Metric):
    """Gives `chair_s`, `chair_i` and `chair_recall`, and marks the `invented` objects.

    Each key also comes with `_no_negations`, under which "there are no people" names nobody.

    Args:
        true_objects: COCO's instance and caption files, or their folder; or a mapping from id to names, or
            its file.
        synonyms: CHAIR's `synonyms.txt`. By default, the class names and a short list of ours.
    """

    lower_is_better = ("chair_s", "chair_i", "chair_s_no_negations", "chair_i_no_negations")
    needs_references = False

    def __init__(self, true_objects: Paths | Mapping[Any, Any], synonyms: Synonyms | None = None) -> None:
        self.truth = TrueObjects(true_objects, synonyms)
        self._origin = "built-in" if synonyms is None else "given"

    def check(self, images: ScoredImages) -> None:
        self.truth.of(images.ids)
        self.truth.check_language(text for own in images.references for text in own)

    def score(self, paragraphs: Sequence[str], images: ScoredImages) -> dict[str, Any]:
        mentions = list(map(self.truth.matcher.mentions, paragraphs))
        affirmed = [[one for one in own if not one.is_negated] for own in mentions]
        truths = self.truth.of(images.ids, with_negated=False)
        invented = [
            [(one.start, one.end) for one in own if one.name not in truth]
            for own, truth in zip(affirmed, truths, strict=True)
        ]
        return {
            **chair(mentions, self.truth.of(images.ids)),
            **{f"{key}_no_negations": measure for key, measure in chair(affirmed, truths).items()},
            "invented": Marks(invented),
        }

    def signature(self, images: ScoredImages) -> dict[str, str]:
        names = digest(f"{stems}{name}" for stems, name in self.truth.matcher.classes.items())
        truths = digest(",".join(sorted(truth)) for truth in self.truth.of(images.ids))
        return {"true-objects": truths, "synonyms": f"{self._origin}-{names}"}
