"""Keeping a chat model to plain prose, which a small one does not do on request."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from paracap.hub.tokenizer import FIRST_ID
from paracap.models.layers.sentence_choices import NEVER

_MARKUP = re.compile(r"[#*`|_:•\n]|\A\s+-")
_DETERMINERS = {"the", "this"}
_FRAMES = {"image", "picture", "photo", "photograph"}
_PREAMBLES = {"in", "here", *_DETERMINERS, *_FRAMES}


class PlainProse(nn.Module):
    """Rules out Markdown and line breaks, "the image" and its like, and an opening such as "In this"."""

    biases: Tensor
    contexts: Tensor

    def __init__(self, pieces: Sequence[str]) -> None:
        super().__init__()
        words = [piece.strip().lower() for piece in pieces]
        markup = torch.tensor([bool(_MARKUP.search(piece)) for piece in pieces])
        frame = torch.tensor([word in _FRAMES for word in words])
        preamble = torch.tensor([word in _PREAMBLES or not word.isalpha() for word in words])
        ruled_out = torch.stack([markup, markup | frame, markup | preamble])[:, FIRST_ID:]
        self.register_buffer("biases", ruled_out * NEVER, persistent=False)
        self.register_buffer(
            "contexts", torch.tensor([word in _DETERMINERS for word in words]), persistent=False
        )

    def forward(self, logits: Tensor, previous: Tensor, is_first: Tensor) -> Tensor:
        """The language model's `logits` [n, V] after our ids `previous` [n]."""
        return logits + self.biases[self.contexts[previous] + 2 * is_first]
