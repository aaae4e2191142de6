"""Vision-language models with tiny random weights, saved as the real ones are."""

import tokenizers
import torch
import transformers

TEXTS = [
    'A red dog sits on the grass. It is 3.5 m from a sign that says "Stop." Mr. Lee waves!',
    "EF <40%, +/- edema. IMPRESSION: ?pneumonia",
    "Ein Mädchen läuft. लड़का दौड़ रहा है। 猫が寝ている。",
    "Describe this image in a paragraph. User: Assistant: The man is near a blue car.",
]
SPECIAL = [
    "<s>",
    "</s>",
    "<image>",
    "<fake_token_around_image>",
    "<global-img>",
    "<end_of_utterance>",
    "<video>",
]
TEMPLATE = (
    "{% for turn in messages %}{{ turn.role | capitalize }}:{% for part in turn.content %}"
    "{{ '<image>' if part.type == 'image' else ' ' + part.text }}{% endfor %}</s>\n{% endfor %}"
    "{% if add_generation_prompt %}Assistant:{% endif %}"
)
SIZES = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
VISION = SIZES | {"num_hidden_layers": 2, "image_size": 32, "patch_size": 8}


def tokenizer(family, special=SPECIAL, **named):
    """Byte-level pieces as SmolVLM has them, or for LLaVA ones that mark a space as SentencePiece does."""
    own = tokenizers.Tokenizer(tokenizers.models.BPE())
    if family == "llava":
        own.pre_tokenizer, own.decoder = (
            tokenizers.pre_tokenizers.Metaspace(),
            tokenizers.decoders.Metaspace(),
        )
        alphabet = list(map(chr, range(33, 127)))
    else:
        own.pre_tokenizer, own.decoder = (
            tokenizers.pre_tokenizers.ByteLevel(False),
            tokenizers.decoders.ByteLevel(),
        )
        alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    options = {"special_tokens": special, "initial_alphabet": alphabet, "show_progress": False}
    own.train_from_iterator(
        [*TEXTS, " Mr" * 9], tokenizers.trainers.BpeTrainer(vocab_size=len(alphabet) + 70, **options)
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=own, eos_token="</s>", pad_token="<s>", **named
    )


def vision_language_model(folder, family="idefics3", seed=0):
    """Of a family whose visual tokens can be stored."""
    torch.manual_seed(seed)
    words = tokenizer(family)
    text = SIZES | {
        "model_type": "llama",
        "num_hidden_layers": 2,
        "num_key_value_heads": 1,
        "pad_token_id": 0,
    }
    text |= {"vocab_size": len(words) + 3, "initializer_range": 0.3}
    shared = {"text_config": text, "image_token_id": SPECIAL.index("<image>"), "initializer_range": 0.3}
    if family == "llava":
        config = transformers.LlavaConfig(
            vision_config=VISION | {"model_type": "clip_vision_model"}, **shared
        )
        pixels = transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
        counting = {
            "patch_size": 8,
            "num_additional_image_tokens": 1,
            "vision_feature_select_strategy": "default",
        }
        processor = transformers.LlavaProcessor(pixels, words, chat_template=TEMPLATE, **counting)
    else:
        config = transformers.AutoConfig.for_model(family, vision_config=VISION, pad_token_id=0, **shared)
        sizes = {"size": {"longest_edge": 64}, "max_image_size": {"longest_edge": 32}}
        options = {"image_seq_len": 4, "chat_template": TEMPLATE}
        if family == "smolvlm":
            parts = (transformers.SmolVLMImageProcessor(**sizes), words, transformers.SmolVLMVideoProcessor())
            processor = transformers.SmolVLMProcessor(*parts, **options)
        else:
            processor = transformers.Idefics3Processor(
                transformers.Idefics3ImageProcessor(**sizes), words, **options
            )
    return saved(folder, config, processor)


def saved(folder, config, processor):
    """Its output layer favours spaces and full stops, so that it writes several sentences."""
    model, words = transformers.AutoModelForImageTextToText.from_config(config), processor.tokenizer
    model.generation_config.eos_token_id = words.eos_token_id
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if "projector" in name and weight.dim() == 2 and not weight.any():  # Gemma 3's starts blind
                weight.normal_()
        head = model.get_output_embeddings().weight
        head[[token for token in range(len(words)) if " " in words.decode([token] * 2)]] *= 1.5
        head[words.convert_tokens_to_ids(".")] *= 3
        head[words.eos_token_id] *= 1.2
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder
