"""A language model's next token as a paragraph model's choices: a token or END, and then whether to stop."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from paracap.hub.tokenizer import FIRST_ID, HubTokenizer, may_end
from paracap.text.vocabulary import END

NEVER = -1e4  # finite, so that a sentence that a cap has cut still has a loss


class SentenceChoices(nn.Module):
    """The language model has no END. Where a sentence may end, END stands for its likeliest way to do so:

    by ending its reply, or by opening another sentence with white space. The stop logit sets the one against
    the other, and the token after an END is chosen among the openers. So greedy decoding makes the very
    choices that the language model would.
    """

    kinds: Tensor
    ends: Tensor
    biases: Tensor

    def __init__(self, tokenizer: HubTokenizer, end_ids: Sequence[int]) -> None:
        super().__init__()
        opens = torch.tensor([piece[:1].isspace() for piece in tokenizer.pieces[FIRST_ID:]])
        ends = torch.zeros_like(opens).index_fill(0, torch.tensor(end_ids), True)
        ruled_out = torch.stack([ends, ends | opens, ends | ~opens])  # in a sentence, at its end, after END
        self.register_buffer("kinds", torch.tensor(tokenizer.kinds), persistent=False)
        self.register_buffer("ends", torch.tensor(end_ids), persistent=False)
        self.register_buffer("biases", ruled_out * NEVER, persistent=False)

    def forward(self, logits: Tensor, before: Tensor, previous: Tensor) -> tuple[Tensor, Tensor]:
        """Our logits [n, V] and stop logits [n], from the model's after the ids `before` and `previous`."""
        logits = logits.float()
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
