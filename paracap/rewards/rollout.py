"""A batch's samples, their images, and the greedy text that rewards compare them with."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from paracap.data.batch import Batch, Regions
from paracap.data.frequencies import Sentences
from paracap.data.store import Store
from paracap.decoding import Decoding
from paracap.decoding.hypotheses import Hypotheses
from paracap.decoding.states import slice_rows, split_rows
from paracap.decoding.stepwise import Decoder, Place, Sampler, greedy, replay
from paracap.models.base.architecture import Architecture

GreedyText = Literal["greedy", "greedy_openings", "greedy_continuations"]
_LENGTH_LIMITS = ("min_sentences", "min_paragraph_words", "max_paragraph_words")


class SampledImage(NamedTuple):
    """All that is known of the image that a sample describes."""

    id: str
    references: list[Sentences]
    regions: Regions  # one row, on the model's device
    store: Store


def images_of(batch: Batch, store: Store) -> list[SampledImage]:
    return [
        SampledImage(image, _references(store, image), slice_rows(batch.regions, row, row + 1), store)
        for row, image in enumerate(batch.image_ids)
    ]


class Rollout:
    """`per_image` samples for each image, side by side. Every list has one entry for each sample.

    Samples come from the model's own distribution at `temperature`, held by the caps and, with
    `length_limits`, by the decoding's limits on length. Greedy text follows all of the model's decoding
    settings, the trigram penalty among them, and is decoded only if a reward asks for it.
    The greedy baselines that are `expected` are decoded in the same batch as the samples, which is faster.
    """

    def __init__(
        self,
        model: Architecture,
        batch: Batch,
        store: Store,
        per_image: int,
        expected: Sequence[GreedyText] = (),
        temperature: float = 1.0,
        length_limits: bool = False,
    ) -> None:
        self.per_image = per_image
        self._generator, self._regions = model.generator, batch.regions
        self.images = self._for_each_sample(images_of(batch, store))
        self.references = [image.references for image in self.images]
        count, device = len(self.images), batch.regions.mask.device
        self.constraints = self._generator.constraints(device=device)
        limits = {name: getattr(self.constraints.settings, name) for name in _LENGTH_LIMITS if length_limits}
        self._unconstrained = replace(
            self.constraints, settings=Decoding(temperature=temperature, **limits), prose=False
        )
        self._sampler = Sampler(
            self._unconstrained.settings, torch.rand(count, self._unconstrained.max_steps, 2, device=device)
        )
        self._forced = torch.zeros(count, self._unconstrained.max_steps, dtype=torch.bool, device=device)
        # What `start` was given, which rescoring must be given too.
        self.noise = torch.randn(count, model.noise_size, device=device) if model.noise_size else None
        self._greedy: dict[GreedyText, list[Sentences]] = {}
        self._sampled = self._decode(Decoder(count, self._unconstrained, self._draw), expected)
        self.paragraphs = self._sampled.paragraphs()  # with the tags that the model fed itself
        self.samples = self._words(self._sampled)

    @property
    def forced_stops(self) -> Tensor:
        """[M] whether a limit, and not the model, chose to stop or to go on after each sentence."""
        return self._forced[:, : self.paragraphs.words.shape[1]][self.paragraphs.ends]

    @cached_property
    def greedy(self) -> list[Sentences]:
        """The image's greedy paragraph."""
        return self._for_each_sample(self._greedy_text("greedy"))

    @cached_property
    def greedy_openings(self) -> list[list[str]]:
        """The image's greedy first sentence."""
        return self._for_each_sample([paragraph[0] for paragraph in self._greedy_text("greedy_openings")])

    @cached_property
    def greedy_continuations(self) -> list[Sentences]:
        """In place of each sampled sentence, the greedy one after the sampled sentences before it."""
        branches, most = self._greedy_text("greedy_continuations"), self.constraints.max_sentences
        return [
            [branches[row * most + j][-1] for j in range(len(sample))]
            for row, sample in enumerate(self.samples)
        ]

    def _greedy_text(self, text: GreedyText) -> list[Sentences]:
        if text not in self._greedy:
            # No state is kept, so continuations need the samples written once more.
            count = len(self.images) if text == "greedy_continuations" else 0
            self._decode(Decoder(count, self._unconstrained, replay(self._sampled)), [text])
        return self._greedy[text]

    def _draw(
        self, token_scores: Tensor, stop_scores: Tensor, rows: Tensor, place: Place
    ) -> tuple[Tensor, Tensor]:
        self._forced[rows, place] = stop_scores.isinf()
        return self._sampler(token_scores, stop_scores, rows, place)

    def _decode(self, samples: Decoder, texts: Sequence[GreedyText]) -> Hypotheses:
        """Return the samples, and keep the greedy `texts` that were written beside them."""
        images = torch.arange(len(self._regions.mask), device=self.constraints.device)
        whole: dict[GreedyText, Decoder] = {
            text: Decoder(len(images), self.constraints, greedy, one_sentence=text == "greedy_openings")
            for text in texts
            if text != "greedy_continuations"
        }
        branches = None
        if "greedy_continuations" in texts:
            room = samples.rows * self.constraints.max_sentences
            branches = Decoder(room, self.constraints, greedy, one_sentence=True)
        rows = torch.cat(
            [images.repeat_interleave(self.per_image)[: samples.rows], images.repeat(len(whole))]
        )
        noise = self.noise
        if noise is not None:  # zero for greedy text, as in decoding
            noise = torch.nn.functional.pad(noise[: samples.rows], (0, 0, 0, len(rows) - samples.rows))
        with torch.no_grad(), self._generator.context():
            written = self._generator.decode(
                self._regions, rows, noise, samples, *whole.values(), branches=branches
            )
        decoders = dict(whole)
        if branches:
            decoders["greedy_continuations"] = branches
        sampled, *others = split_rows(
            written, [samples.rows, *(decoder.rows for decoder in decoders.values())]
        )
        self._greedy |= zip(decoders, map(self._words, others), strict=True)
        return sampled

    def _words(self, hypotheses: Hypotheses) -> list[Sentences]:
        return list(map(self._generator.tokenizer.words, hypotheses.paragraphs().sentences()))

    def _for_each_sample(self, for_each_image: list) -> list:
        return [one for one in for_each_image for _ in range(self.per_image)]


def _references(store: Store, image_id: str) -> list[Sentences]:
    # Samples spell an unknown word "<unk>", which must match nothing, not even the same text.
    return [
        [["<UNK>" if word == "<unk>" else word for word in sentence] for sentence in paragraph.sentences]
        for paragraph in store.paragraphs(image_id)
    ]
