"""Streaming regions and paragraphs into a store that is being written."""

import logging
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from paracap.data.features import RegionSource
from paracap.data.features.checks import as_float16, check_regions
from paracap.data.readers.catalogue import Catalogue
from paracap.data.records import Paragraph
from paracap.data.store.writer import StoreWriter
from paracap.errors import ParacapError, located
from paracap.progress import progress_bar
from paracap.text.display import counted, listed, quoted
from paracap.text.vocabulary import Vocabulary
from paracap.workflows.prepare.views import whole_images

log = logging.getLogger(__name__)


def copy_regions(
    source: RegionSource,
    writer: StoreWriter,
    catalogue: Catalogue,
    needed: Collection[str],
    *,
    float16: bool,
    progress: bool,
) -> list[str]:
    """Write the regions of the needed images. Return the source's names for those that were not needed."""
    resumed = set(writer.shapes)
    unneeded: list[str] = []
    place_of: dict[str, str] = {}
    repeated: list[str] = []
    boxless: list[str] = []

    def wanted(name: str) -> bool:
        image_id = catalogue.find(name)
        if image_id not in needed:
            unneeded.append(name)
        return image_id in needed and image_id not in resumed

    with progress_bar("Regions", len(needed), done=len(resumed), shown=progress) as advance:
        for name, regions, place in whole_images(source.read(wanted), catalogue):
            with located(f"{place}, image {quoted(name)}"):
                image_id = catalogue.find(name)
                if image_id is None or image_id not in needed or image_id in resumed:
                    continue
                regions = check_regions(regions)
                _check_same_size(regions.features.shape[1], writer.shapes)
                regions = as_float16(regions) if float16 else regions
                if image_id not in place_of:
                    writer.add_regions(image_id, regions)
                    place_of[image_id] = place
                    if regions.boxes is None and len(catalogue.views.get(image_id, ())) < 2:
                        boxless.append(name)
                    advance()
                elif writer.holds(image_id, regions):
                    repeated.append(name)
                else:
                    raise ParacapError(
                        f"other features for image {quoted(image_id)} are at {place_of[image_id]}; "
                        "keep only one set"
                    )
    if repeated:
        log.warning(
            "The same features come twice for %s: %s.", counted(len(repeated), "image"), listed(repeated)
        )
    if 0 < len(boxless) < len(place_of):
        log.warning(
            "Unlike the others, %s came without boxes: %s.", counted(len(boxless), "image"), listed(boxless)
        )
    return unneeded


def _check_same_size(dim: int, shapes: Mapping[str, tuple[int, int]]) -> None:
    first = next(iter(shapes), None)
    if first is not None and shapes[first][1] != dim:
        raise ParacapError(
            f"its regions have {dim:,} values, but those of image {quoted(first)} have {shapes[first][1]:,}; "
            "one is cut off or from another extractor, so make them again"
        )


@dataclass
class TextTally:
    """Counts that are kept while the paragraphs stream past."""

    training_words: Counter[str] = field(default_factory=Counter)
    paragraph_counts: dict[str, int] = field(default_factory=dict)
    sentences: int = 0
    words: int = 0

    def add(self, image_id: str, paragraphs: Sequence[Paragraph], is_training: bool) -> None:
        self.paragraph_counts[image_id] = len(paragraphs)
        for paragraph in paragraphs:
            self.sentences += len(paragraph.sentences)
            for words in paragraph.sentences:
                self.words += len(words)
                if is_training:
                    self.training_words.update(words)

    def statistics(self, vocabulary: Vocabulary, region_counts: Sequence[int]) -> dict[str, Any]:
        paragraphs = sum(self.paragraph_counts.values())
        unknown = sum(count for word, count in self.training_words.items() if word not in vocabulary)
        return {
            "paragraphs": paragraphs,
            "sentences_per_paragraph": round(self.sentences / paragraphs, 2),
            "words_per_sentence": round(self.words / self.sentences, 2),
            "unknown_word_share": round(unknown / max(1, self.training_words.total()), 4),
            "fewest_regions": min(region_counts),
            "mean_regions": round(sum(region_counts) / len(region_counts), 2),
            "most_regions": max(region_counts),
        }
