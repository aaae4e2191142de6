"""From a draft to the text that its photo supports."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from paracap.captioning.caption import Caption
from paracap.captioning.checking import PASS
from paracap.captioning.editing import coherent, listing, weaker, without_loop
from paracap.captioning.planning import Plan
from paracap.text.claims import there_is

_OPENING_PASS = 0.5  # lower than that of other sentences, since it names the subject


class Revision:
    """`supports` checks sentences against the photo. Where a sentence fails, a weaker form may pass."""

    def __init__(self, draft: Caption, supports: Callable[[Sequence[str]], list[float]], plan: Plan) -> None:
        self._supports, self._plan = supports, plan
        draft = replace(draft, sentences=list(map(without_loop, draft.sentences)))
        # In case their sentences fail. Most of these questions are asked anyway.
        bare = [f"{there_is(noun)} in the image." for noun in plan.objects.values()]
        values, count = supports([*draft.sentences, *bare]), len(draft.sentences)
        self._present = {
            name: value for name, value in zip(plan.objects, values[count:], strict=True) if value >= PASS
        }
        self._caption = replace(draft, support=values[:count])
        failed = [(place, one) for place, one in enumerate(self._caption.sentences) if one.support < PASS]
        self._try([(place, form) for place, one in failed for form in weaker(one)])

    @property
    def has_opening(self) -> bool:
        return self._caption.sentences[0].support >= _OPENING_PASS

    def try_opening(self, sentence: str) -> None:
        self._try([(0, form) for form in [sentence, *weaker(sentence)]])

    def result(self) -> Caption:
        """If nothing passes, the best sentence stays, and its support says so."""
        caption, nouns = self._caption, self._plan.objects
        if not self.has_opening and (main := next(iter(self._present), None)):
            caption = caption.with_sentence(0, f"{there_is(nouns[main])}.", self._present[main])
        values = [one.support for one in caption.sentences]
        passed = [value >= (PASS if place else _OPENING_PASS) for place, value in enumerate(values)]
        caption = caption.part(coherent(caption.sentences, passed) or [values.index(max(values))])
        if not (left := [name for name in self._plan.missing(caption.text) if name in self._present]):
            return caption
        sentence, value = listing([nouns[name] for name in left]), min(map(self._present.__getitem__, left))
        return caption.with_sentence(len(caption.sentences), sentence, value)

    def _try(self, others: Sequence[tuple[int, str]]) -> None:
        """Each takes its place from a sentence that fails, if it has more support."""
        for (place, sentence), value in zip(others, self._supports([one for _, one in others]), strict=True):
            if self._caption.sentences[place].support < min(value, PASS):
                self._caption = self._caption.with_sentence(place, sentence, value)
