"""A vision-language model, opened as its two halves: photo to visual tokens, and those to text."""

import os
from contextlib import suppress
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from transformers import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING, AutoModel, AutoModelForImageTextToText

from paracap.errors import ParacapError
from paracap.hub.language_model import LanguageModel, path_of
from paracap.hub.model import HubModel

# Those in whose prompt a photo is a fixed number of tokens, read left to right like any others.
# Each with the settings that make its processor give one tile.
FAMILIES: dict[str, dict[str, Any]] = {
    "idefics3": {"do_image_splitting": False},
    "smolvlm": {"do_image_splitting": False},
    "llava": {},
}


def is_vision_language(files: HubModel) -> bool:
    """Of any family, except one such as BLIP whose vision encoder can serve alone."""
    if files.config.model_type in FAMILIES:
        return True
    if type(files.config) not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        return False
    with torch.device("meta"), suppress(ValueError):
        return not hasattr(AutoModel.from_config(files.config), "vision_model")
    return True


class VisionLanguageModel(HubModel):
    def __init__(self, name: str | os.PathLike[str], revision: str | None = None) -> None:
        super().__init__(name, revision)
        if self.config.model_type not in FAMILIES:
            raise ParacapError(
                f"{self.name} is a {self.config.model_type} model, with which paracap cannot write; "
                f"choose a vision-language model of a family that it knows: {', '.join(FAMILIES)}"
            )
        self.inputs = self.processor()
        if not getattr(self.inputs, "chat_template", None):
            raise ParacapError(f"{self.name} has no chat template; choose the model's instruction-tuned form")

    def vision_half(self) -> Any:
        """What has `get_image_features`, in float32."""
        model = self._whole().base_model
        setattr(model, path_of(model.get_decoder(), model), None)
        return model.float()

    def language_half(self, dtype: torch.dtype) -> LanguageModel:
        return LanguageModel(self._whole(), dtype)

    def pixels(self, photo: Image.Image) -> Tensor:
        """[3, side, side], by the model's own processor."""
        pixels = self.inputs.image_processor([photo], return_tensors="pt", **self._one_tile)["pixel_values"]
        return pixels.flatten(0, -3).float()

    def prompt_ids(self, prompt: str) -> list[int]:
        """A user's turn of one photo and `prompt`, and the opening of the reply."""
        if clash := [token for token in self._special_tokens if token in prompt]:
            raise ParacapError(
                f"The prompt holds {clash[0]}, which {self.name} takes for a command. Remove it."
            )
        turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": prompt}]}
        with self.loading():
            text = self.inputs.apply_chat_template([turn], add_generation_prompt=True)
            photo = Image.new("RGB", (64, 64))
            return list(self.inputs(text=[text], images=[photo], **self._one_tile)["input_ids"][0])

    @cached_property
    def visual_tokens(self) -> int:
        return self.prompt_ids("").count(self.config.image_token_id)

    @cached_property
    def before_reply(self) -> str:
        """What the template puts between its opening of a reply and the first word, such as a space."""
        user, reply = (
            {"role": role, "content": [{"type": "text", "text": "?"}]} for role in ("user", "assistant")
        )
        opening = self.inputs.apply_chat_template([user], add_generation_prompt=True)
        return self.inputs.apply_chat_template([user, reply])[len(opening) :].partition("?")[0]

    @property
    def _special_tokens(self) -> list[str]:
        return [
            token.content for token in self.inputs.tokenizer.added_tokens_decoder.values() if token.special
        ]

    @property
    def _one_tile(self) -> dict[str, Any]:
        return FAMILIES[self.config.model_type]

    def _whole(self) -> Any:
        """In the file's own precision, so that the half that is dropped is never copied."""
        return self.load(AutoModelForImageTextToText, dtype="auto")
