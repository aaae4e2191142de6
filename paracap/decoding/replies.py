"""Decoding with any model of transformers. Its `generate` runs it, and our decoders choose the tokens."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad

from paracap.data.batch import Regions
from paracap.decoding.constraints import Constraints
from paracap.decoding.generator import Generator
from paracap.decoding.hypotheses import Hypotheses
from paracap.decoding.policy import Step
from paracap.decoding.sentence_choices import SentenceChoices
from paracap.decoding.states import choose_rows, map_tensors, put_rows, take_rows
from paracap.decoding.stepwise import Decoder, greedy, next_tokens
from paracap.hub.tokenizer import FIRST_ID
from paracap.text.vocabulary import END
from paracap.vision.patches import are_patches, photos_of

if TYPE_CHECKING:
    from paracap.hub.encodings import Encodings
    from paracap.hub.vision_language import VisionLanguageModel


@dataclass(frozen=True)
class Replies:
    """A model with what it is asked. Its regions are a photo's patches, or its own visual tokens."""

    files: "VisionLanguageModel"
    model: Any
    choices: SentenceChoices
    prompt: str
    is_plain: bool
    encodings: "Encodings | None" = None  # of the photos, where they are kept between calls
    noise_size = 0

    def inputs(self, regions: Regions) -> dict[str, Tensor]:
        if self.encodings:
            return self.encodings.inputs(photos_of(regions), self.prompt)
        if are_patches(regions):
            return self.files.inputs(photos_of(regions), self.prompt).to(
                self.model.device, dtype=self.model.dtype
            )
        ids = self.files.prompt_ids(self.prompt)
        return {"inputs_embeds": self.files.prefix(self.model, ids, regions.features)}

    def generate(
        self, regions: Regions, process: Callable[[Tensor, Tensor], Tensor], **settings: Any
    ) -> Tensor:
        """`process(input_ids, logits)` is a logits processor."""
        with self.files.quiet():
            return self.model.generate(
                **self.inputs(regions), logits_processor=[process], use_cache=True, **settings
            )

    def step(self, logits: Tensor, hypotheses: Hypotheses) -> Step:
        """The model's `logits` as our choices."""
        places = hypotheses.lengths[:, None] + torch.arange(2, device=logits.device)
        before, previous = pad(hypotheses.tokens, (2, 0), value=END).gather(1, places).unbind(1)
        logits, stop_logits = self.choices(logits, before, previous, self.is_plain)
        return Step(logits, stop_logits, None)


@dataclass(frozen=True)
class ReplyGenerator(Generator):
    policy: Any  # `Replies`

    def decode(
        self,
        regions: Regions,
        images: Tensor | None,
        noise: Tensor | None,
        *decoders: Decoder,
        branches: Decoder | None = None,
    ) -> Hypotheses:
        constraints, counts = decoders[0].constraints, [decoder.rows for decoder in decoders]
        rows = torch.arange(sum(counts), device=constraints.device)
        images, written = rows if images is None else images, constraints.blank(len(rows))

        def choose(input_ids: Tensor, logits: Tensor) -> Tensor:
            """END is none of the model's tokens, so a row that closes a sentence chooses again."""
            nonlocal written
            chosen, is_due = self.policy.choices.ends[0].expand(len(rows)), ~written.done
            while is_due.any():
                places = written.lengths.clamp(max=constraints.max_steps - 1)
                token, stop = next_tokens(
                    decoders, counts, self.policy.step(logits, written), written, rows, places
                )
                written = choose_rows(
                    is_due, written.extended(token, stop, pieces=constraints.pieces), written
                )
                chosen = torch.where(is_due & (token != END), token - FIRST_ID, chosen)
                is_due = is_due & (token == END) & ~written.done
            return torch.full_like(logits, -math.inf).scatter_(1, chosen[:, None], 0)

        # Rows that `generate` copies share their photo's encoding. It copies only for sampling.
        copies = math.gcd(*images.unique_consecutive(return_counts=True)[1].tolist())
        settings = {"do_sample": copies > 1, "num_return_sequences": copies, "num_beams": 1}
        self.policy.generate(
            take_rows(regions, images[::copies]), choose, max_new_tokens=constraints.max_steps, **settings
        )
        if branches is None:
            return written
        parted = self._branches(regions, images, written, counts[0], branches)
        return map_tensors(lambda *parts: torch.cat(parts), written, parted)

    def _branches(
        self, regions: Regions, images: Tensor, trunks: Hypotheses, count: int, branches: Decoder
    ) -> Hypotheses:
        """Each is a new reply that repeats its trunk up to a sentence, and writes that one greedily."""
        constraints = branches.constraints
        numbers = torch.arange(constraints.max_sentences, device=constraints.device)
        result = constraints.blank(branches.rows)
        for batch in (numbers < trunks.sentences[:count, None]).nonzero().split(self.max_batch_size):
            parents, sentences = batch.unbind(1)
            decoder = Decoder(
                len(batch), constraints, _parting(trunks.tokens[parents], trunks.starts[parents, sentences])
            )
            written = self.decode(regions, images[parents], None, decoder)
            result = put_rows(result, parents * constraints.max_sentences + sentences, written)
        return result

    def search(self, regions: Regions, constraints: Constraints) -> Hypotheses:
        settings, count = constraints.settings, len(regions.mask)
        if settings.beam_size == 1:
            return self.decode(regions, None, None, Decoder(count, constraints, greedy))
        beams = _Beams(self.policy, constraints, count)
        options = {
            "num_beams": settings.beam_size,
            "length_penalty": settings.length_penalty,
            "do_sample": False,
        }
        replies = self.policy.generate(regions, beams, max_new_tokens=constraints.max_steps, **options)
        result = constraints.blank(count)
        for image, reply in enumerate(replies[:, beams.prompt_length :]):
            length = int(torch.isin(reply, self.policy.choices.ends).int().argmax())
            tokens = beams.finished[image, *reply[:length].tolist()]
            result.tokens[image, : len(tokens)], result.lengths[image] = tokens, len(tokens)
        return result


def _parting(tokens: Tensor, starts: Tensor) -> Callable:
    def choose(
        token_scores: Tensor, stop_scores: Tensor, rows: Tensor, place: Tensor
    ) -> tuple[Tensor, Tensor]:
        is_own = place >= starts
        return torch.where(
            is_own, greedy(token_scores, stop_scores, rows, place)[0], tokens[rows, place]
        ), is_own

    return choose


class _Beams:
    """Gives transformers' beam search our scores. A token that opens a sentence also pays for the END."""

    def __init__(self, replies: Replies, constraints: Constraints, count: int) -> None:
        self.replies, self.constraints, self.width = replies, constraints, constraints.settings.beam_size
        self.open = self.closed = constraints.blank(count * self.width)  # without and with an END
        self.seen: Tensor | None = None
        self.opens = torch.empty(0)  # [rows, V] the tokens that are best reached through an END
        self.prompt_length = 0
        self.finished: dict[tuple[int, ...], Tensor] = {}  # our tokens, by the image and the model's

    def __call__(self, input_ids: Tensor, logits: Tensor) -> Tensor:
        pieces, no = self.constraints.pieces, torch.zeros_like(self.open.done)
        if self.seen is None:
            self.prompt_length = input_ids.shape[1]
        else:  # The search has reordered its rows, so each finds its parent among those of its image.
            now, before = (ids.unflatten(0, (-1, self.width)) for ids in (input_ids[:, :-1], self.seen))
            parents = (now[:, :, None] == before[:, None]).all(3).int().argmax(2).flatten()
            parents += torch.arange(len(no), device=no.device) // self.width * self.width
            grown = choose_rows(
                self.opens[parents, input_ids[:, -1]], *take_rows((self.closed, self.open), parents)
            )
            self.open = grown.extended(input_ids[:, -1] + FIRST_ID, no, pieces=pieces)
        self.seen, self.closed = input_ids.clone(), self.open.extended(no.long(), no, pieces=pieces)
        for row, (reply, length) in enumerate(
            zip(input_ids.tolist(), self.closed.lengths.tolist(), strict=True)
        ):
            self.finished.setdefault(
                (row // self.width, *reply[self.prompt_length :]), self.closed.tokens[row, :length].clone()
            )

        scores, stop = self._scores(logits, self.open)
        opening = (scores[:, END] + logsigmoid(-stop))[:, None] + self._scores(logits, self.closed)[0]
        self.opens = (opening > scores)[:, FIRST_ID:]
        own = torch.maximum(opening, scores)[:, FIRST_ID:].index_fill(1, self.replies.choices.ends, -math.inf)
        own[:, self.replies.choices.ends[0]] = scores[:, END] + logsigmoid(stop)
        return own

    def _scores(self, logits: Tensor, hypotheses: Hypotheses) -> tuple[Tensor, Tensor]:
        step = self.replies.step(logits, hypotheses)
        scores = self.constraints.token_scores(step.logits.log_softmax(1), hypotheses)
        return scores, self.constraints.stop_scores(step.stop_logits, hypotheses)
