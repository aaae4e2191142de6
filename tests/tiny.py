"""Tiny models, batches and stores that many tests share."""

import numpy as np
import torch

from paracap import models
from paracap.data.batch import Batch, Paragraphs, Regions
from paracap.data.records import ImageRegions
from paracap.data.spec import DataSpec
from paracap.data.tokenizer import Caps
from paracap.text.vocabulary import Vocabulary
from tests import toys

WORDS = ["a", "the", "man", "dog", "red", "hat", "is", "on", "with", "grass"]
FEATURES = 9
SIZES = {"hidden_size": 12, "embedding_size": 8, "region_size": 10}
CAE = {"kernel": 3, "region_count": 4}

ARCHITECTURES = {
    "bypass": (models.Bypass, {}),
    "bypass_without_skip": (models.Bypass, {"attended_skip": False}),
    "baseline": (models.Bypass, {"syntax_stream": False, "time_norm": "none"}),
    "baseline_timenorm": (models.Bypass, {"syntax_stream": False}),
    "cae_lstm": (models.CaeLstm, CAE),
    "cae_encoder": (models.CaeLstm, CAE | {"reconstruction": "none", "region_order": "random"}),
    "lstm_att": (models.CaeLstm, CAE | {"reconstruction": "none", "topics": "lstm"}),
    "image_flat": (models.ImageFlat, {}),
    "image_flat_first_only": (models.ImageFlat, {"image_at_every_word": False}),
    "regions_hierarchical": (models.RegionsHierarchical, {}),
    "regions_hierarchical_first_only": (models.RegionsHierarchical, {"image_at_every_word": False}),
    "updown": (models.UpDown, {}),
    "transformer": (models.Transformer, {"heads": 2}),
    "teb": (models.Teb, {"bank_size": 6}),
    "paracnn": (models.ParaCnn, {}),
    "rtt_gan": (models.RttGan, {"rollouts": 2}),
    "capg_revg": (models.CapgRevg, {"latent_size": 3}),
    "capg_revg_plain": (models.CapgRevg, {"variational": False}),
    "capg_revg_uncoupled": (models.CapgRevg, {"variational": False, "coupling": False}),
    "sentence_concat": (models.SentenceConcat, {}),
    "densecap_concat": (models.DenseCapConcat, {}),
}
TOYS = {"subwords": toys.Spelling, "latent": toys.Latent}
FAMILIES = ["bypass", "cae_lstm", "image_flat", "regions_hierarchical", "updown", "transformer"]
FAMILIES += ["teb", "paracnn", "rtt_gan", "capg_revg_plain"]


def spec(words=WORDS, sentences=4, sentence_words=7):
    return DataSpec(Vocabulary(words), FEATURES, Caps(sentences, sentence_words))


def model(name="bypass", data=None, seed=0, **changes):
    """An untrained model in evaluation mode."""
    torch.manual_seed(seed)
    if name in TOYS:
        return TOYS[name](data or spec(), **changes).eval()
    architecture, options = ARCHITECTURES[name]
    return architecture(data or spec(), **SIZES | options | changes).eval()


def images(counts=(3, 5, 1), seed=0):
    rng = np.random.default_rng(seed)
    return [
        ImageRegions(
            rng.normal(size=(count, FEATURES)).astype("f"),
            np.sort(rng.uniform(0, 100, (count, 4)).astype("f")),
            (100, 100),
            rng.random(count).astype("f"),
        )
        for count in counts
    ]


def regions(counts=(3, 5, 1), seed=0):
    return Regions.stack(images(counts, seed))


TEXTS = [
    [[2, 4, 8], [3, 5, 8, 9, 3, 11], [6]],
    [[3, 1, 7, 10, 2]],
    [[4, 4], [5, 6, 7], [2, 3], [11, 10, 9, 8, 7, 6, 5]],
]


def paragraphs(texts=TEXTS):
    return Paragraphs.stack(texts, [[[word + 1 for word in sentence] for sentence in text] for text in texts])


def batch():
    return Batch(["1", "2", "3"], regions(), paragraphs(), weight=1 / 3)


def gradients(network, loss):
    network.zero_grad()
    loss.backward()
    return {name: one.grad.clone() for name, one in network.named_parameters() if one.grad is not None}
