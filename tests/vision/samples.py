"""Tiny networks with random weights, saved as the real ones are, and photos for them."""

from string import ascii_lowercase

import numpy as np
import tokenizers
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


def image_text_encoder(folder, family="clip"):
    """It reads a letter as a token, and 64 of them at most."""
    torch.manual_seed(0)
    letters = {
        letter: token for token, letter in enumerate(["<unk>", "<pad>", "?", "</s>", *ascii_lowercase])
    }
    own = tokenizers.Tokenizer(tokenizers.models.BPE(letters, [], unk_token="<unk>"))
    own.post_processor = tokenizers.processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 3)])
    words = transformers.PreTrainedTokenizerFast(tokenizer_object=own, eos_token="</s>", pad_token="<pad>")
    text = {key: value for key, value in TINY_VIT.items() if key not in ("image_size", "patch_size")}
    text |= {"vocab_size": len(letters), "max_position_embeddings": 64}
    text |= {"bos_token_id": None, "eos_token_id": 3, "pad_token_id": 1}
    config = transformers.AutoConfig.for_model(family, text_config=text, vision_config=TINY_VIT)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    pixels = transformers.SiglipImageProcessor(size={"height": 32, "width": 32})
    if family == "clip":
        pixels = transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    processor = transformers.CLIPProcessor if family == "clip" else transformers.SiglipProcessor
    processor(pixels, words).save_pretrained(folder)
    return folder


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
