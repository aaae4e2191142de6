"""Tiny random models of families that must see the photo itself."""

import torch
import transformers

from tests.pretrained.models import SIZES, TEMPLATE, VISION, saved, tokenizer

TOKENS = {
    "image_token": "<image>",
    "video_token": "<video>",
    "boi_token": "<boi>",
    "eoi_token": "<eoi>",
    "start_image_token": "<boi>",
    "end_image_token": "<eoi>",
    "context_image_token": "<image>",
    "vision_start_token": "<boi>",
    "vision_end_token": "<eoi>",
}
SPECIAL = ["<s>", "</s>", "<bos>", "<image>", "<video>", "<boi>", "<eoi>"]
IDS = {token: place for place, token in enumerate(SPECIAL)}
SQUARE = {"height": 32, "width": 32}
PATCH_COUNTING = {
    "patch_size": 8,
    "num_additional_image_tokens": 1,
    "vision_feature_select_strategy": "default",
}


def qwen(family, words, text):
    """Positions have three axes. Qwen3-VL feeds the photo to several layers, and Qwen3.5 is recurrent."""
    rope = {
        "rope_type": "default",
        "rope_theta": 100.0,
        "mrope_section": [2, 1, 1],
        "partial_rotary_factor": 1.0,
    }
    vision = {
        "depth": 2,
        "hidden_size": 16,
        "intermediate_size": 32,
        "num_heads": 2,
        "out_hidden_size": 16,
        "patch_size": 4,
    }
    if family == "qwen3_vl":
        vision |= {"deepstack_visual_indexes": [0], "num_position_embeddings": 16}
    if family == "qwen3_5":
        vision |= {"num_position_embeddings": 16}
        text |= {
            "layer_types": ["linear_attention", "full_attention"],
            "linear_key_head_dim": 8,
            "linear_value_head_dim": 8,
        }
        text |= {"linear_num_key_heads": 2, "linear_num_value_heads": 2}
    ids = {
        "video_token_id": IDS["<video>"],
        "vision_start_token_id": IDS["<boi>"],
        "vision_end_token_id": IDS["<eoi>"],
    }
    settings = {"vision_config": vision, "text_config": text | {"rope_parameters": rope}, **ids}
    pixels = transformers.Qwen2VLImageProcessor(
        patch_size=4, size={"shortest_edge": 256, "longest_edge": 1024}
    )
    kind, video = ("Qwen2_5_VL", "Qwen2VL") if family == "qwen2_5_vl" else ("Qwen3VL", "Qwen3VL")
    videos = getattr(transformers, f"{video}VideoProcessor")()
    template = TEMPLATE.replace("<image>", "<boi><image><eoi>")
    return settings, getattr(transformers, f"{kind}Processor")(pixels, words, videos, chat_template=template)


def gemma3(family, words, text):
    """A photo's tokens see each other both ways, and one layer has a short window."""
    text |= {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"]}
    settings = {"vision_config": VISION, "text_config": text, "mm_tokens_per_image": 4}
    pixels, template = transformers.Gemma3ImageProcessor(size=SQUARE), TEMPLATE.replace("<image>", "<boi>")
    return settings, transformers.Gemma3Processor(pixels, words, template, image_seq_length=4)


def internvl(family, words, text):
    vision = SIZES | {"num_hidden_layers": 2, "image_size": [32, 32], "patch_size": [8, 8]}
    settings = {"vision_config": vision, "text_config": text | {"model_type": "qwen2"}, "image_seq_length": 4}
    parts = (
        transformers.GotOcr2ImageProcessor(size=SQUARE, max_patches=4),
        words,
        transformers.InternVLVideoProcessor(),
    )
    return settings, transformers.InternVLProcessor(*parts, image_seq_length=4, chat_template=TEMPLATE)


def llava_next(family, words, text):
    grids = {"image_grid_pinpoints": [[32, 64], [64, 32], [64, 64]]}
    settings = {
        "vision_config": VISION | {"model_type": "clip_vision_model"},
        "text_config": text | {"model_type": "llama"},
    }
    pixels = transformers.LlavaNextImageProcessor(size={"shortest_edge": 32}, crop_size=32, **grids)
    return settings | grids, transformers.LlavaNextProcessor(
        pixels, words, chat_template=TEMPLATE, **PATCH_COUNTING
    )


def paligemma(family, words, text):
    """It has no chat template, and reads its whole prompt both ways."""
    vision = VISION | {"model_type": "siglip_vision_model", "vision_use_head": False}
    settings = {"vision_config": vision, "text_config": text | {"model_type": "gemma"}, "projection_dim": 16}
    pixels = transformers.SiglipImageProcessor(size=SQUARE)
    pixels.image_seq_length = 16
    return settings, transformers.PaliGemmaProcessor(pixels, words)


BUILDERS = {"qwen2_5_vl": qwen, "qwen3_vl": qwen, "qwen3_5": qwen}
BUILDERS |= {build.__name__: build for build in (gemma3, internvl, llava_next, paligemma)}


def photo_reading_model(folder, family):
    torch.manual_seed(0)
    words = tokenizer(family, SPECIAL, bos_token="<bos>", extra_special_tokens=TOKENS)
    text = SIZES | {"num_hidden_layers": 2, "num_key_value_heads": 1, "head_dim": 8, "initializer_range": 0.3}
    text |= {"vocab_size": len(words) + 3, "pad_token_id": 0, "eos_token_id": 1, "bos_token_id": 2}
    settings, processor = BUILDERS[family](family, words, text)
    shared = {"image_token_id": IDS["<image>"], "initializer_range": 0.3, "tie_word_embeddings": False}
    return saved(folder, transformers.AutoConfig.for_model(family, **settings, **shared), processor)
