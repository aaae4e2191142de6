"""A fixed vector for any paragraph: its TF-IDF weights, reduced by the training split's SVD."""

from collections import Counter

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from paracap.data.batch import Paragraphs
from paracap.data.store import Store
from paracap.text.vocabulary import UNKNOWN
from paracap.text.words import flatten_words


class ParagraphVectors(nn.Module):
    """A vector's entries have a mean square of 1. Until `fit`, the projection is a random one."""

    projection: Tensor  # [V, size] with the IDF multiplied in
    is_fitted: Tensor

    def __init__(self, words: int, size: int) -> None:
        super().__init__()
        self.register_buffer("projection", torch.randn(words, size))
        self.register_buffer("is_fitted", torch.tensor(False))

    def fit(self, store: Store) -> None:
        """From the training paragraphs alone, and the same in every process."""
        texts = (
            flatten_words(one.sentences) for image in store.split("train") for one in store.paragraphs(image)
        )
        counts = [Counter(store.vocabulary.encode(text)) for text in texts]
        rows, words, uses = torch.tensor(
            [(row, *one) for row, own in enumerate(counts) for one in own.items()]
        ).T
        shape, size = (len(counts), len(self.projection)), self.projection.shape[1]
        idf = ((1 + shape[0]) / (1 + words.bincount(minlength=shape[1]))).log()
        idf[: UNKNOWN + 1] = 0
        weights = uses * idf[words]
        weights /= torch.zeros(shape[0]).index_add(0, rows, weights.square()).sqrt().clamp(min=1e-9)[rows]
        matrix = torch.sparse_coo_tensor(torch.stack([rows, words]), weights, shape, check_invariants=True)
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)
            axes = torch.svd_lowrank(matrix, min(size, *shape))[2]
        self.projection.copy_(nn.functional.pad(idf[:, None] * axes, (0, size - axes.shape[1])))
        self.is_fitted.fill_(True)

    def forward(self, paragraphs: Paragraphs) -> Tensor:
        """[B, size]."""
        summed = (self.projection[paragraphs.words] * paragraphs.mask[..., None]).sum(1)
        return normalize(summed) * summed.shape[1] ** 0.5
