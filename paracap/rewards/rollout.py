"""A batch's samples, and the greedy text that rewards compare them with."""

from collections import defaultdict
from functools import cached_property
from itertools import accumulate
from typing import Any

import torch

from paracap.data.batch import Regions
from paracap.data.frequencies import Sentences
from paracap.decoding import Decoding
from paracap.decoding.draft import Draft, Rules
from paracap.decoding.rows import join_rows, map_tensors, repeat_rows, take_rows
from paracap.decoding.writing import Sampler, greedy, write
from paracap.models import ParagraphModel


class Rollout:
    """`per_image` samples for each image, side by side. Every list has one entry for each sample.

    Samples come from the model's own distribution, held only by the caps. Greedy text follows the model's
    decoding settings, the trigram penalty among them, and is decoded only if a reward asks for it.
    Nothing here builds a graph.
    """

    @torch.no_grad()
    def __init__(
        self, model: ParagraphModel, regions: Regions, references: list[list[Sentences]], per_image: int
    ) -> None:
        self.per_image = per_image
        self.references = [own for own in references for _ in range(per_image)]
        self.rules = model.rules()
        self._model = model
        self._start = (*model.start(regions), self.rules.blank(len(references), regions.mask.device))
        self._history: list[tuple[torch.Tensor, Draft, Any]] = []

        free = Rules(Decoding(), self.rules.max_sentences, self.rules.max_words, prose=False)
        chance = torch.rand(len(self.references), free.max_steps, 2, device=regions.mask.device)
        self._memory, state, blank = repeat_rows(self._start, per_image)
        sampler = Sampler(free.settings, chance)
        draft = write(
            model, self._memory, state, blank, free, sampler, watch=lambda *now: self._history.append(now)
        )
        self.paragraphs = draft.paragraphs()  # with the tags that the model fed itself
        self.samples = self._spell(draft)

    @cached_property
    def greedy(self) -> list[Sentences]:
        """The image's greedy paragraph."""
        return self._for_each_sample(self._greedy_from_start(one_sentence=False))

    @cached_property
    def greedy_openings(self) -> list[list[str]]:
        """The image's greedy first sentence."""
        return self._for_each_sample(
            [paragraph[0] for paragraph in self._greedy_from_start(one_sentence=True)]
        )

    @cached_property
    def greedy_continuations(self) -> list[Sentences]:
        """In place of each sampled sentence, the greedy one after the sampled sentences before it."""
        opening_at = defaultdict(list)
        for row, sample in enumerate(self.samples):
            for place in accumulate((len(sentence) + 1 for sentence in sample[:-1]), initial=0):
                opening_at[place].append(row)
        forks, owners = [], []
        for place in sorted(opening_at):
            going, draft, state = self._history[place]
            forks.append(
                take_rows((state, draft), torch.searchsorted(going, going.new_tensor(opening_at[place])))
            )
            owners += opening_at[place]
        state, draft = join_rows(forks)
        memory = take_rows(self._memory, draft.lengths.new_tensor(owners))
        draft = write(self._model, memory, state, draft, self.rules, greedy, one_sentence=True)
        continuations: list[Sentences] = [[] for _ in self.samples]
        for owner, paragraph in zip(owners, self._spell(draft), strict=True):
            continuations[owner].append(paragraph[-1])
        return continuations

    def _greedy_from_start(self, one_sentence: bool) -> list[Sentences]:
        memory, state, blank = self._start
        state = map_tensors(torch.clone, state)
        return self._spell(
            write(self._model, memory, state, blank, self.rules, greedy, one_sentence=one_sentence)
        )

    def _spell(self, draft: Draft) -> list[Sentences]:
        return [self._model.spell(paragraph) for paragraph in draft.paragraphs().sentences()]

    def _for_each_sample(self, for_each_image: list[Any]) -> list[Any]:
        return [one for one in for_each_image for _ in range(self.per_image)]
