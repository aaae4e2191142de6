"""Tiny networks with random weights, saved as the real ones are, and photos for them."""

import numpy as np
import torch
import transformers
from PIL import Image

TINY_VIT = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "image_size": 32,
    "patch_size": 4,
}
TINY_RESNET = {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1]}


def save(folder, model, side=32, **processing):
    model.save_pretrained(folder)
    transformers.ViTImageProcessor(size={"height": side, "width": side}, **processing).save_pretrained(folder)
    return folder


def encoder(folder, seed=0):
    torch.manual_seed(seed)
    return save(folder, transformers.ViTModel(transformers.ViTConfig(**TINY_VIT), add_pooling_layer=False))


def detr(folder):
    torch.manual_seed(0)
    config = transformers.DetrConfig(
        backbone_config=transformers.ResNetConfig(**TINY_RESNET, out_features=["stage2"]),
        d_model=16,
        num_queries=60,
        init_std=0.5,
        **{f"{part}_layers": 1 for part in ("encoder", "decoder")},
        **{f"{part}_ffn_dim": 16 for part in ("encoder", "decoder")},
    )
    return save(folder, transformers.DetrForObjectDetection(config), side=64)


def photo(seed=0, size=(60, 40)):
    """Smooth blotches of colour, which lossy formats keep well."""
    colours = np.random.default_rng(seed).integers(0, 256, (3, 4, 3), np.uint8)
    return Image.fromarray(colours).resize(size, Image.Resampling.BILINEAR)


def same_regions(one, other):
    return all(np.array_equal(mine, theirs) for mine, theirs in zip(one, other, strict=True))
