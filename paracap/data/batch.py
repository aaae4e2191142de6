"""The tensors that travel together.

Shape letters, here and in the decoders, models and rewards:
B paragraphs, R regions, D region features, L tokens of a paragraph, S sentences,
V ids of the model's tokenizer, H hidden units, N real tokens of a batch, M sentences of a batch.
Every mask is True where something real stands.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from paracap.data.records import ImageRegions
from paracap.text.vocabulary import END, UNKNOWN

PHRASE_WORDS = 15  # a longer phrase is cut


class Regions(NamedTuple):
    """The regions of B images, padded with zeros."""

    features: Tensor  # [B, R, D]
    mask: Tensor  # [B, R]
    boxes: Tensor  # [B, R, 4] x1, y1, x2, y2 as shares of the image; zeros where unknown
    scores: Tensor  # [B, R] the detector's confidence; zeros where unknown

    @classmethod
    def stack(cls, images: Sequence[ImageRegions]) -> "Regions":
        shape = (len(images), max(len(image.features) for image in images))
        features = np.zeros((*shape, images[0].features.shape[1]), np.float32)
        mask = np.zeros(shape, bool)
        boxes = np.zeros((*shape, 4), np.float32)
        scores = np.zeros(shape, np.float32)
        for row, image in enumerate(images):
            count = len(image.features)
            features[row, :count] = image.features
            mask[row, :count] = True
            if image.boxes is not None:
                # Without a size, the boxes' own extent stands for the image.
                size = image.size or np.maximum(image.boxes[:, 2:].max(0), 1)
                boxes[row, :count] = image.boxes / np.tile(size, 2)
            if image.scores is not None:
                scores[row, :count] = image.scores
        return cls(*map(torch.from_numpy, (features, mask, boxes, scores)))


class PhrasedRegions(NamedTuple):
    """`Regions`, from a store that has a phrase for each."""

    features: Tensor
    mask: Tensor
    boxes: Tensor
    scores: Tensor
    phrases: Tensor  # [B, R, W] word ids, padded with END


def with_phrases(regions: Regions, phrases: Sequence[Sequence[Sequence[int]]]) -> Regions:
    """`phrases` holds the word ids of each region of each image. An empty one is an unknown word."""
    rows = [torch.tensor(own[:PHRASE_WORDS] or [UNKNOWN]) for image in phrases for own in image]
    padded = pad_sequence(rows, batch_first=True, padding_value=END)
    words = padded.new_full((*regions.mask.shape, padded.shape[1]), END).index_put((regions.mask,), padded)
    return cast(Regions, PhrasedRegions(*regions, words))


class Paragraphs(NamedTuple):
    """B paragraphs, each one sequence of token ids in which END closes every sentence."""

    words: Tensor  # [B, L] padded with END
    tags: Tensor  # [B, L] END at an END, else 1 + the tag's place in TAGS
    lengths: Tensor  # [B] tokens, the ENDs included

    @classmethod
    def stack(
        cls,
        words: Sequence[Sequence[Sequence[int]]],
        tags: Sequence[Sequence[Sequence[int]]] | None = None,
    ) -> "Paragraphs":
        """Pad paragraphs that are given as lists of sentences, without their ENDs."""
        padded = _close_and_pad(words)
        lengths = torch.tensor([sum(len(sentence) + 1 for sentence in paragraph) for paragraph in words])
        return cls(padded, torch.zeros_like(padded) if tags is None else _close_and_pad(tags), lengths)

    @property
    def mask(self) -> Tensor:
        """[B, L] the real tokens. `x[mask]` is the order of everything shaped [N]."""
        return torch.arange(self.words.shape[1], device=self.words.device) < self.lengths[:, None]

    @property
    def ends(self) -> Tensor:
        """[B, L] each sentence's END. `x[ends]` is the order of everything shaped [M]."""
        return self.mask & (self.words == END)

    @property
    def last(self) -> Tensor:
        """[B, L] the END of each paragraph's last sentence."""
        return torch.arange(self.words.shape[1], device=self.words.device) == self.lengths[:, None] - 1

    @property
    def previous(self) -> Tensor:
        """[B, L] the word before each token, which is END where a sentence opens."""
        return torch.nn.functional.pad(self.words[:, :-1], (1, 0), value=END)

    @property
    def sentence_index(self) -> Tensor:
        """[B, L] the sentence that each token belongs to, from 0."""
        return (self.previous == END).cumsum(1) - 1

    @property
    def token_rows(self) -> Tensor:
        """[N] the paragraph that each real token belongs to."""
        return torch.repeat_interleave(self.lengths)

    @property
    def sentence_lengths(self) -> Tensor:
        """[M] tokens in each sentence, its END included."""
        stops = self.ends[self.mask].nonzero()[:, 0] + 1
        return stops.diff(prepend=stops.new_zeros(1))

    @property
    def sentence_mask(self) -> Tensor:
        """[B, S] the sentences that exist. `x[sentence_mask]` is in the order of `x[ends]`."""
        counts = self.ends.sum(1, keepdim=True)
        return torch.arange(int(counts.max()), device=counts.device) < counts

    def at_tokens(self, values: Tensor) -> Tensor:
        """[N, ...] for each real token, its sentence's entry of `values` [B, S, ...]."""
        first = torch.arange(len(values), device=values.device)[:, None] * values.shape[1]
        return values.flatten(0, 1).index_select(0, (first + self.sentence_index)[self.mask])

    def sentences(self) -> list[list[list[int]]]:
        """Each paragraph as a list of sentences, without their ENDs."""
        paragraphs = []
        for words, length in zip(self.words.tolist(), self.lengths.tolist(), strict=True):
            ends = [place for place in range(length) if words[place] == END]
            paragraphs.append([words[before + 1 : end] for before, end in pairwise([-1, *ends])])
        return paragraphs


class Batch(NamedTuple):
    """What a training or evaluation step receives."""

    image_ids: list[str]
    regions: Regions
    paragraphs: Paragraphs  # cut to the caps
    # A summed loss times this, averaged over processes, is the mean over the paragraphs of them all.
    # It is 0 for a filler, which only keeps a process without data in step with the others.
    weight: float
    decoys: Regions | None = None  # other images' regions, for the grounding gap


def _close_and_pad(paragraphs: Sequence[Sequence[Sequence[int]]]) -> Tensor:
    rows = [[token for sentence in paragraph for token in (*sentence, END)] for paragraph in paragraphs]
    padded = np.full((len(rows), max(map(len, rows))), END, np.int64)
    for place, row in enumerate(rows):
        padded[place, : len(row)] = row
    return torch.from_numpy(padded)
