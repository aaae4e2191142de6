"""Writing one token at a time with no look ahead: greedily, or by sampling."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from paracap.decoding.constraints import Constraints
from paracap.decoding.hypotheses import Hypotheses
from paracap.decoding.policy import Policy, Step
from paracap.decoding.settings import Decoding
from paracap.decoding.states import put_rows, split_rows, take_rows
from paracap.text.vocabulary import END

# Checking for finished rows makes the host wait for the device, so it is done only this often.
STEPS_BETWEEN_CHECKS = 8

Place = int | Tensor  # in the paragraph: of all rows, or [B] of each


class Chooser(Protocol):
    def __call__(
        self, token_scores: Tensor, stop_scores: Tensor, rows: Tensor, place: Place
    ) -> tuple[Tensor, Tensor]:
        """For the token at `place` of the given `rows`: the word, and whether an END would be the last."""


def greedy(token_scores: Tensor, stop_scores: Tensor, rows: Tensor, place: Place) -> tuple[Tensor, Tensor]:
    if token_scores.is_cpu:  # NumPy's is vectorised
        return torch.from_numpy(token_scores.numpy().argmax(1)), stop_scores > 0
    return token_scores.argmax(1), stop_scores > 0


def replay(written: Hypotheses) -> Chooser:
    """Makes the choices that wrote these paragraphs."""

    def choose(
        token_scores: Tensor, stop_scores: Tensor, rows: Tensor, place: Place
    ) -> tuple[Tensor, Tensor]:
        tokens = written.tokens[rows, place]
        return tokens, (tokens == END) & (written.lengths[rows] == place + 1)

    return choose


class Sampler:
    """Draws by inverting the cumulative distribution.

    `noise` [B, L, 2] holds uniform numbers for each row's words and stops. Since they are drawn
    beforehand, a row's paragraph does not depend on the rows beside it.
    """

    def __init__(self, settings: Decoding, noise: Tensor) -> None:
        self.settings = settings
        self.noise = noise

    def __call__(
        self, token_scores: Tensor, stop_scores: Tensor, rows: Tensor, place: Place
    ) -> tuple[Tensor, Tensor]:
        word_noise, stop_noise = self.noise[rows, place].unbind(1)
        cumulative = self.probabilities(token_scores).cumsum(1)
        # 1 - noise lies in (0, 1], which never lands on a word of probability 0.
        words = torch.searchsorted(cumulative, (1 - word_noise[:, None]) * cumulative[:, -1:])[:, 0]
        return words, stop_noise < stop_scores.sigmoid()

    def probabilities(self, token_scores: Tensor) -> Tensor:
        """[B, V] in proportion to each word's probability."""
        top_k, top_p = self.settings.top_k, self.settings.top_p
        scores = token_scores / max(self.settings.temperature, 1e-20)  # any colder would overflow
        if top_k is not None and top_k < scores.shape[1]:
            kept = scores.topk(top_k)
            scores = torch.full_like(scores, -math.inf).scatter(1, kept.indices, kept.values)
        probabilities = scores.softmax(1)
        if top_p < 1:
            ranked, order = probabilities.sort(descending=True)
            probabilities = probabilities.scatter(1, order, ranked * (ranked.cumsum(1) - ranked < top_p))
        return probabilities


class Decoder(NamedTuple):
    """How some neighbouring rows of a batch are written."""

    rows: int
    constraints: Constraints
    choose: Chooser
    one_sentence: bool = False  # end with the next sentence, not with the paragraph

    @property
    def max_steps(self) -> int:
        return self.constraints.max_tokens + 1 if self.one_sentence else self.constraints.max_steps

    def next_token(
        self, logits: Tensor, stop_logits: Tensor, hypotheses: Hypotheses, rows: Tensor, place: Place
    ) -> tuple[Tensor, Tensor]:
        # No chooser minds a constant added to a row, so the logits can stand for log-probabilities.
        token_scores = self.constraints.token_scores(logits.to(torch.float32, copy=True), hypotheses)
        word, stop = self.choose(
            token_scores, self.constraints.stop_scores(stop_logits, hypotheses), rows, place
        )
        return word, stop | self.one_sentence


def decode(
    policy: Policy, memory: Any, state: Any, *decoders: Decoder, branches: Decoder | None = None
) -> Hypotheses:
    """A paragraph for each row. The `decoders` share out the rows, and take the model's steps together.

    With `branches`, another row parts from each of the first decoder's wherever that opens a sentence.
    Those follow the others in the result, `max_sentences` of them for each row.
    """
    constraints, counts = decoders[0].constraints, [decoder.rows for decoder in decoders]
    device, trunks = constraints.device, sum(counts)
    hypotheses, rows = constraints.blank(trunks), torch.arange(trunks, device=device)
    result = constraints.blank(trunks + (branches.rows if branches else 0))
    if branches:
        decoders, counts = (*decoders, branches), [*counts, 0]
    previous = torch.full_like(rows, END)
    for place in range(max(decoder.max_steps for decoder in decoders)):
        if branches and len(parents := ((previous == END) & ~hypotheses.done)[: counts[0]].nonzero()[:, 0]):
            own = trunks + rows[parents] * constraints.max_sentences + hypotheses.sentences[parents]
            kept = torch.cat([torch.arange(len(rows), device=device), parents])
            memory, state, hypotheses, previous = take_rows((memory, state, hypotheses, previous), kept)
            rows, counts[-1] = torch.cat([rows, own]), counts[-1] + len(parents)
        step = policy.step(memory, state, previous)
        previous, stop = next_tokens(decoders, counts, step, hypotheses, rows, place)
        hypotheses, state = hypotheses.extended(previous, stop, step.tags, constraints.pieces), step.state
        if (place + 1) % STEPS_BETWEEN_CHECKS == 0:
            going = ~hypotheses.done.cpu()
            if not going.any():
                break
            if not going.all():
                counts = [int(own.sum()) for own in going.split(counts)]
                result = put_rows(result, rows, hypotheses)
                memory, state, hypotheses, rows, previous = take_rows(
                    (memory, state, hypotheses, rows, previous), going.nonzero()[:, 0].to(device)
                )
    return put_rows(result, rows, hypotheses)


def next_tokens(
    decoders: Sequence[Decoder],
    counts: list[int],
    step: Step,
    hypotheses: Hypotheses,
    rows: Tensor,
    place: Place,
) -> tuple[Tensor, Tensor]:
    """Each row's word and stop, by its own decoder."""
    parts = split_rows((step.logits, step.stop_logits, hypotheses, rows, place), counts)
    chosen = [
        decoder.next_token(*part)
        for decoder, part, count in zip(decoders, parts, counts, strict=True)
        if count
    ]
    words, stops = zip(*chosen, strict=True)
    return torch.cat(words), torch.cat(stops)
