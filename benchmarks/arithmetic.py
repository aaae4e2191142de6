"""The floating-point operations that real tokens need, whatever a pass spends on padding."""

import torch
from torch.utils.flop_counter import FlopCounterMode

from paracap.data.batch import Paragraphs, Regions
from paracap.decoding.states import slice_rows
from paracap.models import ParagraphModel
from paracap.text.vocabulary import UNKNOWN


class Arithmetic:
    """A model's matrix products for an image, a sentence and a word, counted on four short paragraphs.

    What is not a matrix product counts as nothing, and so does fused attention, which grows with length.
    """

    def __init__(self, model: ParagraphModel, regions: Regions) -> None:
        image = slice_rows(regions, 0, 1)
        shortest = _count(model, image, [1])
        # Bypass need not read its last sentence again, so the words there cost less.
        self.last_word = _count(model, image, [2]) - shortest
        self.sentence = _count(model, image, [1, 1]) - shortest
        self.word = _count(model, image, [2, 1]) - shortest - self.sentence
        self.shortest = shortest
        self.region_projection = 2 * image.features[image.mask].numel() * model.hparams["region_size"]

    def forward(self, paragraphs: Paragraphs) -> int:
        total = 0
        for *earlier, last in paragraphs.sentences():
            total += self.shortest + (len(last) - 1) * self.last_word
            total += sum(self.sentence + (len(sentence) - 1) * self.word for sentence in earlier)
        return total

    def training(self, paragraphs: Paragraphs) -> int:
        """Each product has two more in the backward pass, but the features need no gradient."""
        return 3 * self.forward(paragraphs) - len(paragraphs.lengths) * self.region_projection


@torch.no_grad()
def _count(model: ParagraphModel, image: Regions, lengths: list[int]) -> int:
    paragraph = Paragraphs.stack([[[UNKNOWN] * length for length in lengths]])
    # The counter does not know oneDNN's operators.
    torch.backends.mkldnn.enabled = False
    try:
        with FlopCounterMode(display=False) as counter:
            model.score(image, paragraph)
    finally:
        torch.backends.mkldnn.enabled = True
    return products_in(counter)


def products_in(counter: FlopCounterMode) -> int:
    counts = counter.get_flop_counts()["Global"]
    return sum(count for operator, count in counts.items() if "attention" not in str(operator))
