"""An image-text-to-text model of transformers, through its own processor and chat template."""

import copy
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from transformers import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING, AutoModel, AutoModelForImageTextToText

from paracap.errors import ParacapError
from paracap.hub.language_model import LanguageModel, path_of
from paracap.hub.model import HubModel, uncropped
from paracap.hub.tokenizer import HubTokenizer

_BLANK = Image.new("RGB", (64, 64))


def is_vision_language(files: HubModel) -> bool:
    """Except one such as BLIP, whose vision encoder can serve alone."""
    if not _writes_for_images(files.config):
        return False
    with torch.device("meta"), suppress(ValueError):
        base = AutoModel.from_config(files.config, trust_remote_code=False)
        return not hasattr(base, "vision_model") or base.get_decoder() is not base
    return True


def _writes_for_images(config: Any) -> bool:
    has_own_code = "AutoModelForImageTextToText" in getattr(config, "auto_map", {})
    return has_own_code or type(config) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING


class VisionLanguageModel(HubModel):
    """`crops` keeps a processor's centre crop, for a model that was fine-tuned with it."""

    def __init__(
        self,
        name: str | os.PathLike[str],
        revision: str | None = None,
        trust_remote_code: bool = False,
        crops: bool = False,
    ) -> None:
        super().__init__(name, revision, trust_remote_code)
        if not _writes_for_images(self.config):
            raise ParacapError(
                f"{self.name} is a {self.config.model_type} model, which does not write about photos; "
                "choose an image-text-to-text model"
            )
        self.processor = self.load_processor()
        words, pixels = self.processor.tokenizer, self.processor.image_processor
        words.padding_side, words.pad_token = "left", words.pad_token or words.eos_token
        self.uncropping = {} if crops else uncropped(pixels)
        one_tile = {"do_image_splitting": False} if getattr(pixels, "do_image_splitting", None) else {}
        self.image_options = self.uncropping | one_tile

    def whole(self, dtype: torch.dtype | str, **options: Any) -> Any:
        model = self.load(AutoModelForImageTextToText, dtype, **options)
        own, words = model.generation_config, self.processor.tokenizer
        own.eos_token_id = words.eos_token_id if own.eos_token_id is None else own.eos_token_id
        return model

    def tokenizer(self, model: Any) -> HubTokenizer:
        size = self.config.get_text_config(decoder=True).vocab_size
        end_ids = torch.tensor(model.generation_config.eos_token_id).view(-1).tolist()
        return HubTokenizer(self.processor.tokenizer, size, self._before_reply(), end_ids)

    def inputs(self, photos: Sequence[Image.Image], prompt: str) -> Any:
        """For each photo, a user's turn of it and `prompt`, and the opening of the reply."""
        if clash := [token for token in self._commands if token in prompt]:
            raise ParacapError(
                f"The prompt holds {clash[0]}, which {self.name} takes for a command. Remove it."
            )
        options = {"padding": True, **self.image_options}
        with self.loading():
            if not self.processor.chat_template:  # as PaliGemma, which is prompted with bare text
                return self.processor(
                    images=list(photos), text=[prompt] * len(photos), return_tensors="pt", **options
                )
            chats = [[_turn("user", prompt, {"type": "image", "image": photo})] for photo in photos]
            return self.processor.apply_chat_template(
                chats,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
                processor_kwargs=options,
                **_OPEN_REPLY,
            )

    def chat_ids(self, prompt: str) -> list[int]:
        """The same chat's, with one token for the photo."""
        with self.quiet():
            chat = [_turn("user", prompt, {"type": "image"})]
            text = self.processor.apply_chat_template(chat, **_OPEN_REPLY)
        return self.processor.tokenizer.encode(text, add_special_tokens=False)

    def without_commands(self, text: str) -> str:
        for token in self._commands:
            text = text.replace(token, " ")
        return text

    @cached_property
    def _commands(self) -> list[str]:
        return [one.content for one in self.processor.tokenizer.added_tokens_decoder.values() if one.special]

    def _before_reply(self) -> str:
        """What the template puts between its opening of a reply and the first word, such as a space."""
        if not self.processor.chat_template:
            return ""
        user, reply = _turn("user", "?"), _turn("assistant", "?")
        with self.loading():
            opening = self.processor.apply_chat_template([user], **_OPEN_REPLY)
            rest = self.processor.apply_chat_template([user, reply])[len(opening) :]
        return rest[: len(rest) - len(rest.lstrip())]

    # For a model whose photo is a fixed number of tokens, which are read like any others:

    def pixels(self, photo: Image.Image) -> Tensor:
        return self.processor.image_processor(
            [photo], return_tensors="pt", **self.image_options
        ).pixel_values[0]

    def prompt_ids(self, prompt: str) -> list[int]:
        return self.inputs([_BLANK], prompt).input_ids[0].tolist()

    def vision_half(self) -> Any:
        """What has `get_image_features`, in float32. The half that is dropped is never copied."""
        model = self.whole("auto").base_model
        setattr(model, path_of(model.get_decoder(), model), None)
        return model.float()

    def prefix(self, model: Any, prompt_ids: list[int], tokens: Tensor) -> Tensor:
        """[B, P, H] the prompt's embeddings, with the visual `tokens` [B, R, H] in place."""
        if tokens.shape[1] != (count := prompt_ids.count(self.config.image_token_id)):
            raise ParacapError(
                f"The model reads {count} regions an image, not {tokens.shape[1]}. "
                "Give it photos, or the regions that it made of them."
            )
        ids = torch.tensor(prompt_ids, device=tokens.device)
        embedded = model.get_input_embeddings()(ids).expand(len(tokens), -1, -1)
        return embedded.masked_scatter(
            (ids == self.config.image_token_id)[:, None], tokens.to(embedded.dtype)
        )

    @torch.no_grad()
    def has_storable_tokens(self) -> bool:
        """Whether its decoder alone, given the visual tokens, computes what the whole model does.

        That is tried on the first layers, for photos of several shapes.
        """
        config = copy.deepcopy(self.config)
        text, ids = config.get_text_config(decoder=True), self.prompt_ids("?")
        kinds = set(getattr(text, "layer_types", None) or ()) - {"full_attention"}
        photos = [Image.linear_gradient("L").convert("RGB").resize(size) for size in ((900, 300), (200, 500))]
        inputs = [self.inputs([photo], "?") for photo in photos]
        if (
            kinds
            or getattr(text, "sliding_window", None)
            or any(one.input_ids[0].tolist() != ids for one in inputs)
        ):
            return False
        with suppress(Exception):  # A model that is built otherwise fails in its own way.
            for part in (text, config.vision_config):
                part.num_hidden_layers = min(part.num_hidden_layers, 2)
            model = self.whole(torch.float32, config=config)
            tokens = model.base_model.get_image_features(self.pixels(photos[0])[None]).pooler_output
            language = LanguageModel(model, torch.float32)
            prefix = self.prefix(model, ids, torch.stack(list(tokens)))
            causal, expected = (
                torch.ones(1, 1, len(ids), len(ids)).tril().bool(),
                model(**inputs[0]).logits[:, -1],
            )
            states = (
                language.prefill(prefix)[0],
                language(prefix, causal, None)[:, -1],
            )  # decoding, training
            return all(torch.allclose(language.head(one), expected, atol=1e-4) for one in states)
        return False


_OPEN_REPLY: dict[str, Any] = {"add_generation_prompt": True, "enable_thinking": False}


def _turn(role: str, text: str, *images: dict[str, Any]) -> dict[str, Any]:
    return {"role": role, "content": [*images, {"type": "text", "text": text}]}
