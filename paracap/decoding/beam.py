"""Beam search over whole paragraphs."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from paracap.decoding.constraints import Constraints
from paracap.decoding.hypotheses import Hypotheses
from paracap.decoding.policy import Policy
from paracap.decoding.states import choose_rows, put_rows, take_rows
from paracap.decoding.stepwise import STEPS_BETWEEN_CHECKS
from paracap.text.vocabulary import END


@torch.no_grad()
def beam_search(policy: Policy, memory: Any, state: Any, count: int, constraints: Constraints) -> Hypotheses:
    """For each of `count` images, the finished paragraph of the highest log-probability over length^penalty.

    `memory` and `state` have `beam_size` neighbouring rows for each image.
    """
    width, penalty = constraints.settings.beam_size, constraints.settings.length_penalty
    result = best = constraints.blank(count)
    hypotheses = constraints.blank(count * width)
    # [B, width] an empty place in the beam scores -inf, as all but one do at first.
    scores = torch.full((count, width), -math.inf, device=constraints.device)
    scores[:, 0] = 0
    best_scores = torch.full_like(scores[:, 0], -math.inf)
    images = torch.arange(len(scores), device=scores.device)  # those still searched
    first_row = images * width
    previous = torch.full_like(hypotheses.lengths, END)
    for length in range(1, constraints.max_steps + 1):
        step = policy.step(memory, state, previous)
        token_scores = constraints.token_scores(step.logits.float().log_softmax(1), hypotheses)
        stop_scores = constraints.stop_scores(step.stop_logits, hypotheses)
        scores, parents, words, stops = _expand(scores, token_scores, stop_scores)
        previous = words.flatten()
        state, hypotheses = take_rows((step.state, hypotheses), (first_row[:, None] + parents).flatten())
        hypotheses = hypotheses.extended(previous, stops.flatten(), pieces=constraints.pieces)

        finished, place = (scores / length**penalty).masked_fill(~stops, -math.inf).max(1)
        best = choose_rows(finished > best_scores, take_rows(hypotheses, first_row + place), best)
        best_scores = torch.maximum(finished, best_scores)
        scores = scores.masked_fill(stops, -math.inf)
        if length % STEPS_BETWEEN_CHECKS == 0:
            # Scores only fall, so the longest paragraph allowed bounds what a live one can reach.
            going = (scores.amax(1) / constraints.max_steps**penalty > best_scores).nonzero()[:, 0]
            if len(going) == 0:
                break
            if len(going) < len(images):
                result = put_rows(result, images, best)
                images, scores, best, best_scores = take_rows((images, scores, best, best_scores), going)
                rows = (going[:, None] * width + torch.arange(width, device=going.device)).flatten()
                memory, state, hypotheses, previous = take_rows((memory, state, hypotheses, previous), rows)
                first_row = first_row[: len(going)]
    return put_rows(result, images, best)


def _expand(
    scores: Tensor, token_scores: Tensor, stop_scores: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The next beam's scores, parents, words and stops, each [B, width].

    Words are chosen first and stops second, as greedy decoding does, so that a beam of 1 equals it.
    """
    images, width = scores.shape
    vocabulary = token_scores.shape[1]
    scores, choice = (scores.view(-1, 1) + token_scores).view(images, -1).topk(width)
    parents, words = choice // vocabulary, choice % vocabulary

    stop_scores = stop_scores.view(images, width).gather(1, parents)
    go_on = torch.where(words == END, logsigmoid(-stop_scores), 0)
    stop = torch.where(words == END, logsigmoid(stop_scores), -math.inf)
    scores, choice = torch.cat([scores + go_on, scores + stop], 1).topk(width)
    kept = choice % width
    return scores, parents.gather(1, kept), words.gather(1, kept), choice >= width
