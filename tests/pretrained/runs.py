"""Short runs of the recipe, and what transformers itself writes."""

import torch
import transformers

import paracap
from tests.running import SHORT

SETTINGS = {f"trainer.{name}": value for name, value in SHORT["trainer"].items()} | {
    "model.learning_rate": 0.02,
    "model.bfloat16": False,
    "data.max_sentences": 3,
    "data.max_words": 12,
    "decoding.max_words": 4,
}
FREE = {
    "trigram_penalty": 0,
    "bigram_penalty": 0,
    "distinct_sentences": False,
    "min_paragraph_words": 0,
    "max_paragraph_words": None,
}


def fine_tune(store, out, ckpt_path=None, **settings):
    named = {name.replace("__", "."): value for name, value in settings.items()}
    return paracap.fit("pretrained", data=store, out=out, ckpt_path=ckpt_path, settings=SETTINGS | named)


def generated(base, photo, prompt, tokens, adapter=None):
    """The greedy reply of transformers' own `generate`, with each run of white space as one space."""
    processor = transformers.AutoProcessor.from_pretrained(base)
    model = transformers.AutoModelForImageTextToText.from_pretrained(base, dtype=torch.float32)
    options = (
        {"size": {"height": 32, "width": 32}}
        if model.config.model_type == "llava"
        else {"do_image_splitting": False}
    )
    if adapter:
        from peft import PeftModel

        model = PeftModel.from_pretrained(model, adapter)
    turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": prompt}]}
    text = processor.apply_chat_template([turn], add_generation_prompt=True)
    inputs = processor(text=[text], images=[photo], return_tensors="pt", **options)
    ids = model.generate(**inputs, min_new_tokens=1, max_new_tokens=tokens, do_sample=False)[
        0, inputs["input_ids"].shape[1] :
    ]
    return " ".join(processor.decode(ids, skip_special_tokens=True).split())
