"""Writing one word at a time with no look ahead: greedily, or by sampling."""

import math
from collections.abc import Callable
from typing import Any, Protocol

import torch
from torch import Tensor

from paracap.decoding.draft import Draft, Rules
from paracap.decoding.policy import Policy
from paracap.decoding.rows import map_tensors, take_rows
from paracap.decoding.settings import Decoding
from paracap.text.vocabulary import END

# Looking for finished rows makes the host wait for the device, so it is done only this often.
WORDS_BETWEEN_LOOKS = 8

# Receives the rows still being written, their draft, and their state before the step.
Watcher = Callable[[Tensor, Draft, Any], None]


class Chooser(Protocol):
    def __call__(
        self, word_scores: Tensor, stop_scores: Tensor, rows: Tensor, place: int
    ) -> tuple[Tensor, Tensor]:
        """For the token at `place` of the given `rows`: the word, and whether an END would be the last."""


def greedy(word_scores: Tensor, stop_scores: Tensor, rows: Tensor, place: int) -> tuple[Tensor, Tensor]:
    return word_scores.max(1).indices, stop_scores > 0


class Sampler:
    """Draws by inverting the cumulative distribution.

    `chance` [B, L, 2] holds uniform numbers for each row's words and stops. Since they are drawn
    beforehand, a row's paragraph does not depend on the rows beside it.
    """

    def __init__(self, settings: Decoding, chance: Tensor) -> None:
        self.settings = settings
        self.chance = chance

    def __call__(
        self, word_scores: Tensor, stop_scores: Tensor, rows: Tensor, place: int
    ) -> tuple[Tensor, Tensor]:
        word_chance, stop_chance = self.chance[rows, place].unbind(1)
        cumulative = self.probabilities(word_scores).cumsum(1)
        # 1 - chance lies in (0, 1], which never lands on a word of probability 0.
        words = torch.searchsorted(cumulative, (1 - word_chance[:, None]) * cumulative[:, -1:])[:, 0]
        return words, stop_chance < stop_scores.sigmoid()

    def probabilities(self, word_scores: Tensor) -> Tensor:
        """[B, V] in proportion to each word's chance."""
        top_k, top_p = self.settings.top_k, self.settings.top_p
        scores = word_scores / self.settings.temperature
        if top_k is not None and top_k < scores.shape[1]:
            kept = scores.topk(top_k)
            scores = torch.full_like(scores, -math.inf).scatter(1, kept.indices, kept.values)
        probabilities = scores.softmax(1)
        if top_p < 1:
            ranked, order = probabilities.sort(descending=True)
            probabilities = probabilities.scatter(1, order, ranked * (ranked.cumsum(1) - ranked < top_p))
        return probabilities


@torch.no_grad()
def write(
    policy: Policy,
    memory: Any,
    state: Any,
    draft: Draft,
    rules: Rules,
    choose: Chooser,
    *,
    one_sentence: bool = False,
    watch: Watcher | None = None,
) -> Draft:
    """Carry `draft` on from the start of a sentence, to the paragraph's end or for `one_sentence`."""
    result = draft
    rows = torch.arange(len(draft.words), device=draft.words.device)
    previous = torch.full_like(rows, END)
    for place in range(rules.max_words + 1 if one_sentence else rules.max_steps):
        if watch is not None:
            watch(rows, draft, state)
        step = policy.step(memory, state, previous)
        word_scores = rules.word_scores(step.logits.float().log_softmax(1), draft)
        previous, stop = choose(word_scores, rules.stop_scores(step.stop_logits, draft), rows, place)
        draft, state = draft.extended(previous, stop | one_sentence, step.tags), step.state
        if (place + 1) % WORDS_BETWEEN_LOOKS == 0:
            going = (~draft.done).nonzero()[:, 0]
            if len(going) == 0:
                break
            if len(going) < len(rows):
                result = _put_rows(result, rows, draft)
                memory, state, draft, rows, previous = take_rows(
                    (memory, state, draft, rows, previous), going
                )
    return _put_rows(result, rows, draft)


def _put_rows(whole: Draft, rows: Tensor, part: Draft) -> Draft:
    return map_tensors(lambda old, new: old.index_copy(0, rows, new), whole, part)
