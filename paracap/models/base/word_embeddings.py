"""Starting an architecture's word embeddings from pretrained vectors."""

import numpy as np
import torch
from torch import nn

from paracap.data.readers.formats.paths import PathLike
from paracap.data.readers.word_vectors import read_word_vectors
from paracap.data.tokenizer import WordTokenizer
from paracap.errors import ParacapError
from paracap.models.base.architecture import Architecture


@torch.no_grad()
def load_word_vectors(model: Architecture, path: PathLike) -> int:
    layers = getattr(model, "embed_words", nn.Identity()).modules()
    embedding = next((layer for layer in layers if isinstance(layer, nn.Embedding)), None)
    if embedding is None or not isinstance(model.tokenizer, WordTokenizer):
        raise ParacapError(
            f"{type(model).__name__} has no embedding of whole words named embed_words, so it cannot start "
            f"from {path}. Leave out the word vectors."
        )
    vocabulary, weight = model.tokenizer.vocabulary, embedding.weight
    found = read_word_vectors(path, vocabulary)
    if not any(map(np.any, found.values())):
        raise ParacapError(f"{path} has a vector for none of the store's words. Is it of another language?")
    vectors = weight.new_tensor(np.stack(list(found.values())))
    if vectors.shape[1] != weight.shape[1]:
        raise ParacapError(
            f"{path} has {vectors.shape[1]} numbers for a word, and the model has {weight.shape[1]}. "
            f"Set model.embedding_size to {vectors.shape[1]}."
        )
    # At the scale that the architecture chose, which the words without a vector keep.
    weight[vocabulary.encode(found)] = vectors * (weight.square().mean() / vectors.square().mean()).sqrt()
    return len(found)
