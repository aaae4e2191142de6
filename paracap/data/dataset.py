"""Batches read from a store."""

from collections.abc import Sequence

from torch.utils.data import Dataset

from paracap.data.batch import Batch, Paragraphs, Regions, with_phrases
from paracap.data.sampler import Draw
from paracap.data.store import Store
from paracap.data.tokenizer import Caps, Tokenizer, WordTokenizer
from paracap.text.tagging import TAGS

TAG_IDS = {tag: place + 1 for place, tag in enumerate(TAGS)}  # 0 is END


def stored_regions(store: Store, ids: Sequence[str], tokenizer: Tokenizer) -> Regions:
    """Those of some images, with their phrases if the store has them and the model reads whole words."""
    regions = Regions.stack(list(map(store.regions, ids)))
    if not (store.has_phrases and isinstance(tokenizer, WordTokenizer)):
        return regions
    return with_phrases(regions, [list(map(tokenizer.vocabulary.encode, store.phrases(one))) for one in ids])


class SplitBatches(Dataset):
    """Turns a `Draw` into a `Batch`. It holds ids only; all else is read when it is asked for.

    For training, every paragraph is an example. For evaluation, every image is one, with its first
    paragraph, and with the regions of the image half the split away as its decoy.
    """

    def __init__(self, store: Store, split: str, caps: Caps, tokenizer: Tokenizer, *, training: bool) -> None:
        self.store = store
        self.tokenizer = tokenizer
        self.caps = caps
        self.training = training
        ids = store.split(split)
        counts = store.paragraph_counts(split) if training else [1] * len(ids)
        self.examples = [(id_, nth) for id_, count in zip(ids, counts, strict=True) for nth in range(count)]

    def __len__(self) -> int:
        return len(self.examples)

    def lengths(self) -> list[tuple[int, int]]:
        """The sentences and the words of each example, once it is cut to the caps."""
        cut = (self.caps.cut(self.store.paragraphs(image)[nth].sentences) for image, nth in self.examples)
        return [(len(paragraph), sum(map(len, paragraph))) for paragraph in cut]

    def __getitem__(self, draw: Draw) -> Batch:
        examples = [self.examples[place] for place in draw.examples]
        paragraphs = [self.store.paragraphs(image_id)[nth] for image_id, nth in examples]
        words = [self.tokenizer.encode(one, self.caps) for one in paragraphs]
        tags = None
        if isinstance(self.tokenizer, WordTokenizer):  # a tag belongs to a whole word
            tags = [[[TAG_IDS[tag] for tag in own] for own in self.caps.cut(one.tags)] for one in paragraphs]
        far = [(place + len(self) // 2) % len(self) for place in draw.examples]
        return Batch(
            image_ids=[image_id for image_id, _ in examples],
            regions=self._regions(draw.examples),
            paragraphs=Paragraphs.stack(words, tags),
            weight=draw.weight,
            decoys=None if self.training else self._regions(far),
        )

    def _regions(self, places: list[int]) -> Regions:
        return stored_regions(self.store, [self.examples[place][0] for place in places], self.tokenizer)
