"""Decoding in which a plan may give each sentence its first words."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from paracap.decoding.stepwise import Chooser, Place
from paracap.hub.tokenizer import HubTokenizer
from paracap.text.vocabulary import END

Steer = Callable[[str, bool], str | None]
"""From the text so far, and whether the model would stop: the next sentence's opening, or None to stop."""


class Steering:
    """A `Chooser`. A row may be asked about one place again, and then the last answer counts."""

    def __init__(self, tokenizer: HubTokenizer, plans: Sequence[Steer], choose: Chooser) -> None:
        self.tokenizer, self.plans, self.choose = tokenizer, plans, choose
        self._written: dict[int, list[int]] = defaultdict(list)
        self._openings: dict[int, dict[int, int]] = defaultdict(dict)  # each row's tokens to come, by place

    def __call__(
        self, token_scores: Tensor, stop_scores: Tensor, rows: Tensor, place: Place
    ) -> tuple[Tensor, Tensor]:
        tokens, stops = (one.tolist() for one in self.choose(token_scores, stop_scores, rows, place))
        places, is_limit = torch.as_tensor(place).expand(len(rows)).tolist(), stop_scores.isinf().tolist()
        for index, (row, at) in enumerate(zip(rows.tolist(), places, strict=True)):
            written = self._written[row][:at]
            if at in self._openings[row]:
                tokens[index] = self._openings[row][at]
            else:
                self._openings[row] = {}
                if tokens[index] == END and not is_limit[index]:
                    opening = self.plans[row](self.tokenizer.decode([written])[0], stops[index])
                    stops[index], ids = opening is None, self.tokenizer.after_a_space(opening or "")
                    self._openings[row] = dict(enumerate(ids, at + 1))
            self._written[row] = [*written, tokens[index]]
        return rows.new_tensor(tokens), rows.new_tensor(stops).bool()
