"""Some photos before a model of transformers. Each is encoded once, whatever is then asked about it."""

import copy
import inspect
from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from paracap.hub.vision_language import VisionLanguageModel

_QUESTIONS_AT_ONCE = 8  # of like length, since each has a copy of the photo's cache


class Encodings:
    def __init__(self, files: VisionLanguageModel, model: Any) -> None:
        self.files, self.model = files, model
        self._encoded: dict[tuple[tuple[int, int], bytes], Any] = {}
        self._is_decoder = not model.config.is_encoder_decoder

    @torch.no_grad()
    def inputs(self, photos: Sequence[Image.Image], prompt: str) -> dict[str, Any]:
        """As the processor's, with the encodings in place of the pixels where the model takes that."""
        inputs = self._processed(photos, prompt)
        if not (
            self._is_decoder and "mm_encoder_outputs" in inspect.signature(self.model.forward).parameters
        ):
            return inputs
        outputs = [self._encoding(photo, prompt) for photo in photos]
        joined = {"pooler_output": _joined([one.pooler_output for one in outputs])}
        if layers := [one["deepstack_features"] for one in outputs if one.get("deepstack_features")]:
            joined["deepstack_features"] = list(map(_joined, zip(*layers, strict=True)))
        kept = {key: value for key, value in inputs.items() if not key.startswith("pixel_")}
        return kept | {"mm_encoder_outputs": {"image": type(outputs[0])(**joined)}}

    @torch.no_grad()
    def first_logits(self, photo: Image.Image, questions: Sequence[str]) -> Tensor:
        """[Q, V] for the first token of each answer. The model reads the photo once for all of them."""
        inputs = self.inputs([photo], "Is")
        own, *tails = self._tails(["Is", "Are", *questions])
        ids, tails = inputs["input_ids"], tails[1:]
        if not own or ids[0, -len(own) :].tolist() != own:  # The question does not follow the photo.
            return torch.cat([self._alone(photo, question) for question in questions])
        shared = {
            key: value[:, : -len(own)] if getattr(value, "shape", None) == ids.shape else value
            for key, value in inputs.items()
        }
        prefix = self.model(**shared, use_cache=True, logits_to_keep=1).cache
        lengths, logits = torch.tensor(list(map(len, tails)), device=ids.device), []
        for rows in lengths.argsort().split(_QUESTIONS_AT_ONCE):
            cache = copy.deepcopy(prefix)
            cache.reorder_cache(torch.zeros_like(rows))
            # Padding on the right needs no mask, since no token sees those after it.
            padded = pad_sequence([ids.new_tensor(tails[row]) for row in rows], batch_first=True)
            places, which = (lengths[rows] - 1).unique(return_inverse=True)
            output = self.model(input_ids=padded, cache=cache, use_cache=True, logits_to_keep=places)
            logits.append(output.logits[range(len(rows)), which])
        return torch.cat(logits)[lengths.argsort().argsort()].float()

    def _tails(self, prompts: Sequence[str]) -> list[list[int]]:
        """The ids of each one's chat, from where they part."""
        if not (self._is_decoder and self.files.processor.chat_template):
            return [[], []]
        chats = list(map(self.files.chat_ids, prompts))
        shared = next(place for place, ids in enumerate(zip(*chats, strict=False)) if len(set(ids)) > 1)
        return [chat[shared:] for chat in chats]

    def _alone(self, photo: Image.Image, question: str) -> Tensor:
        options = {
            "max_new_tokens": 1,
            "num_beams": 1,
            "output_logits": True,
            "return_dict_in_generate": True,
        }
        with self.files.quiet():
            return self.model.generate(**self.inputs([photo], question), **options).logits[0].float()

    def _processed(self, photos: Sequence[Image.Image], prompt: str) -> dict[str, Any]:
        return dict(self.files.inputs(photos, prompt).to(self.model.device, dtype=self.model.dtype))

    def _encoding(self, photo: Image.Image, prompt: str) -> Any:
        if (key := (photo.size, photo.tobytes())) not in self._encoded:
            encode, inputs = self.model.base_model.get_image_features, self._processed([photo], prompt)
            own = {name: inputs[name] for name in inspect.signature(encode).parameters if name in inputs}
            output = encode(**own, return_dict=True)
            output.last_hidden_state = output.hidden_states = None
            self._encoded[key] = output
        return self._encoded[key]


def _joined(parts: Sequence[Any]) -> Any:
    return torch.cat(list(parts)) if isinstance(parts[0], Tensor) else [one for part in parts for one in part]
