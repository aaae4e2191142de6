"""A batch's samples, and the greedy text that rewards compare them with."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, Literal

import torch

from paracap.data.batch import Regions
from paracap.data.frequencies import Sentences
from paracap.decoding import Decoding
from paracap.decoding.constraints import Constraints
from paracap.decoding.hypotheses import Hypotheses
from paracap.decoding.states import join_rows, map_tensors, repeat_rows, split_rows, take_rows
from paracap.decoding.stepwise import Sampler, Writer, greedy, write
from paracap.models import ParagraphModel
from paracap.models.kernels.switch import tuned

GreedyText = Literal["greedy", "greedy_openings"]


class Rollout:
    """`per_image` samples for each image, side by side. Every list has one entry for each sample.

    Samples come from the model's own distribution, held only by the caps. Greedy text follows the model's
    decoding settings, the trigram penalty among them, and is decoded only if a reward asks for it.
    What is `expected` shares the samples' batch, which is faster. Nothing here builds a graph.
    """

    @torch.no_grad()
    def __init__(
        self,
        model: ParagraphModel,
        regions: Regions,
        references: list[list[Sentences]],
        per_image: int,
        expected: Sequence[GreedyText] = (),
    ) -> None:
        self.per_image = per_image
        self.references = [own for own in references for _ in range(per_image)]
        self.constraints = model.rules()
        self._model = model
        self._start = (*model.start(regions), self.constraints.blank(len(references), regions.mask.device))
        self._history: list[tuple[torch.Tensor, Hypotheses, Any]] = []

        free = Constraints(
            Decoding(), self.constraints.max_sentences, self.constraints.max_words, prose=False
        )
        noise = torch.rand(len(self.references), free.max_steps, 2, device=regions.mask.device)
        writers = [Writer(len(noise), free, Sampler(free.settings, noise)), *map(self._writer, expected)]
        start = join_rows([repeat_rows(self._start, per_image), *[self._start] * len(expected)])
        self._memory = start[0]
        hypotheses = self._write(*start, *writers, watch=lambda *now: self._history.append(now))
        sampled, *others = split_rows(hypotheses, [writer.rows for writer in writers])
        self._greedy_drafts = dict(zip(expected, others, strict=True))
        self.paragraphs = sampled.paragraphs()  # with the tags that the model fed itself
        self.samples = self._spell(sampled)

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
        opening_at = defaultdict(list)
        for row, sample in enumerate(self.samples):
            for place in accumulate((len(sentence) + 1 for sentence in sample[:-1]), initial=0):
                opening_at[place].append(row)
        forks, owners = [], []
        for place in sorted(opening_at):
            going, hypotheses, state = self._history[place]
            forks.append(
                take_rows((state, hypotheses), torch.searchsorted(going, going.new_tensor(opening_at[place])))
            )
            owners += opening_at[place]
        state, hypotheses = join_rows(forks)
        memory = take_rows(self._memory, hypotheses.lengths.new_tensor(owners))
        hypotheses = self._write(
            memory, state, hypotheses, Writer(len(owners), self.constraints, greedy, one_sentence=True)
        )
        continuations: list[Sentences] = [[] for _ in self.samples]
        for owner, paragraph in zip(owners, self._spell(hypotheses), strict=True):
            continuations[owner].append(paragraph[-1])
        return continuations

    def _greedy_text(self, text: GreedyText) -> list[Sentences]:
        if text in self._greedy_drafts:
            return self._spell(self._greedy_drafts[text])
        memory, state, blank = self._start
        return self._spell(self._write(memory, map_tensors(torch.clone, state), blank, self._writer(text)))

    def _writer(self, text: GreedyText) -> Writer:
        images = len(self.references) // self.per_image
        return Writer(images, self.constraints, greedy, one_sentence=text == "greedy_openings")

    def _write(self, *arguments: Any, **options: Any) -> Hypotheses:
        with tuned(self._model.use_tuned_paths):
            return write(self._model, *arguments, **options)

    def _spell(self, hypotheses: Hypotheses) -> list[Sentences]:
        return [self._model.spell(paragraph) for paragraph in hypotheses.paragraphs().sentences()]

    def _for_each_sample(self, for_each_image: list[Any]) -> list[Any]:
        return [one for one in for_each_image for _ in range(self.per_image)]
