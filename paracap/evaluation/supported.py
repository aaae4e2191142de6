"""The checker as a measure, which needs no references."""

from collections.abc import Sequence
from typing import Any

from paracap.captioning.checking import WEAK
from paracap.captioning.loading import load_checker
from paracap.data.readers.formats.paths import PathLike, Paths, all_existing
from paracap.metrics.base import Marks, Metric, ScoredImages
from paracap.metrics.measure import Measure
from paracap.progress import progress_bar
from paracap.text.sentences import sentence_spans
from paracap.vision.album import photos_of


class Supported(Metric):
    """Gives the sentences' mean `support` and the share that are `supported`, and marks the others as `weak`.

    Args:
        images: Folders of photos, each named by its image's id.
        checker: A vision-language model, by hub id or folder, or its name on the server.
        detector: A DETR model, or `none`. By default DETR-ResNet-50, and with a server none.
        server: The address of an OpenAI-compatible server, to which the photos are sent.
        device: By default a GPU, if there is one.
        progress: Whether to show it on standard error.
    """

    needs_references = False

    def __init__(
        self,
        images: Paths,
        checker: PathLike | None = None,
        detector: PathLike | None = None,
        server: str | None = None,
        device: Any = None,
        progress: bool = True,
    ) -> None:
        self.folders, self.progress = all_existing(images), progress
        self.checker = load_checker(checker, detector, server, device)

    def check(self, images: ScoredImages) -> None:
        photos_of(self.folders, images)

    def score(self, paragraphs: Sequence[str], images: ScoredImages) -> dict[str, Any]:
        spans, values = list(map(sentence_spans, paragraphs)), []
        sentences = [
            [text[start:end] for start, end in own] for text, own in zip(paragraphs, spans, strict=True)
        ]
        with progress_bar("Photos", len(paragraphs), shown=self.progress) as advance:
            for own in self.checker.supports(photos_of(self.folders, images), sentences):
                values.append(own)
                advance()
        weak = [
            [span for span, value in zip(*own, strict=True) if value < WEAK]
            for own in zip(spans, values, strict=True)
        ]
        counts = list(map(len, spans))
        return {
            "support": Measure.ratio(list(map(sum, values)), counts),
            "supported": Measure.ratio([sum(value >= WEAK for value in own) for own in values], counts),
            "weak": Marks(weak),
        }

    def signature(self, images: ScoredImages) -> dict[str, str]:
        return self.checker.identity()
