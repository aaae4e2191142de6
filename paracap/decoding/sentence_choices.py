"""A language model's next token as a paragraph model's choices: a token or END, and then whether to stop."""

import re

import torch
from torch import Tensor, nn

from paracap.hub.tokenizer import FIRST_ID, HubTokenizer, may_end
from paracap.text.vocabulary import END

NEVER = -1e4  # finite, so that a sentence that a cap has cut still has a loss

_MARKUP = re.compile(r"[#*`|_:•\n]|\A\s+-")
_DETERMINERS = {"the", "this"}
_FRAMES = {"image", "picture", "photo", "photograph"}
_PREAMBLES = {"in", "here", *_DETERMINERS, *_FRAMES}


class SentenceChoices(nn.Module):
    """The language model has no END. Where a sentence may end, END stands for its likeliest way to do so:

    by ending its reply, or by opening another sentence with white space. The stop logit sets the one against
    the other, and the token after an END is chosen among the openers. So greedy decoding makes the very
    choices that the language model would.

    Plain prose rules out Markdown and line breaks, "the image" and its like, and an opening such as
    "In this". A small chat model does not leave these out on request.
    """

    def __init__(self, tokenizer: HubTokenizer) -> None:
        super().__init__()
        pieces, end_ids = tokenizer.pieces[FIRST_ID:], torch.tensor(tokenizer.end_ids)
        words = [piece.strip().lower() for piece in pieces]
        opens = torch.tensor([piece[:1].isspace() for piece in pieces])
        ends = torch.zeros_like(opens).index_fill(0, end_ids, True)
        markup = torch.tensor([bool(_MARKUP.search(piece)) for piece in pieces])
        frame = torch.tensor([word in _FRAMES for word in words])
        preamble = torch.tensor([word in _PREAMBLES or not word.isalpha() for word in words])
        self.kinds = nn.Buffer(torch.tensor(tokenizer.kinds), persistent=False)
        self.ends = nn.Buffer(end_ids, persistent=False)
        # In a sentence, at its end, after END
        self.biases = nn.Buffer(torch.stack([ends, ends | opens, ends | ~opens]) * NEVER, persistent=False)
        # Anywhere, after a determiner, as the first token
        self.plain = nn.Buffer(
            torch.stack([markup, markup | frame, markup | preamble]) * NEVER, persistent=False
        )
        determiners = [False] * FIRST_ID + [word in _DETERMINERS for word in words]
        self.determiners = nn.Buffer(torch.tensor(determiners), persistent=False)

    def forward(
        self, logits: Tensor, before: Tensor, previous: Tensor, is_plain: bool
    ) -> tuple[Tensor, Tensor]:
        """Our logits [n, V] and stop logits [n], from the model's after the ids `before` and `previous`."""
        logits = logits.float()
        if is_plain:
            logits = (
                logits + self.plain[self.determiners[previous] + 2 * ((previous == END) & (before == END))]
            )
        may_close = may_end(self.kinds[before], self.kinds[previous])
        goes_on = (previous == END) & (before != END)  # the first sentence may open with any token
        ending, openers = logits.index_select(1, self.ends).amax(1), logits + self.biases[2]
        # `amax` is quicker, but its backward pass would keep all the logits.
        opening = openers.max(1).values if logits.requires_grad else openers.amax(1)
        end = torch.where(may_close, torch.maximum(ending, opening), ending).masked_fill(
            previous == END, NEVER
        )
        own = logits + self.biases[may_close + 2 * goes_on]
        return torch.cat([end[:, None], torch.full_like(end, NEVER)[:, None], own], 1), ending - opening
