"""Plan, write, check: the way from a photo to its text, on any backend."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from paracap.captioning.backends.base import PROMPTS, Backend, Outcome, Style, View
from paracap.captioning.caption import Caption
from paracap.captioning.checker import Checker
from paracap.captioning.checking import supports
from paracap.captioning.editing import without_frame
from paracap.captioning.objects import Detections
from paracap.captioning.planning import LIST_PROMPT, Plan
from paracap.captioning.revision import Revision
from paracap.errors import ParacapError
from paracap.text.display import quoted

_MOST_SENTENCES = {"paragraph": None, "sentence": 1, "alt-text": 2}


@dataclass(frozen=True)
class Author:
    """`prompt`, `style` and `check` can also be among the options of a call."""

    backend: Backend
    checker: Checker | None = None
    prompt: str | None = None
    style: Style = "paragraph"
    check: bool | None = None  # by default, where there is a checker

    def settings(self, **options: Any) -> dict[str, Any]:
        """All that decides what it writes, as plain values. Wrong options are refused."""
        own = self._changed(options)
        checking = own.checker.identity() if own.checker and own.check else {}
        return (
            {"style": own.style, "check": own.check} | self.backend.settings(**own.asked(options)) | checking
        )

    def write(self, images: Iterable[Any], details: bool, **options: Any) -> Iterator[Outcome]:
        own = self._changed(options)
        if not own.check:
            written = self.backend.write(images, details, **own.asked(options))
            return (own.styled(one) if isinstance(one, Caption) else one for one in written)
        own.settings(**options)  # refuses wrong options, and loads the checker, before the first photo
        return self.backend.visit(images, partial(own._checked, details, options))

    def write_stored(self, store: Any, ids: Any, details: bool, **options: Any) -> Iterator[Caption]:
        """A store holds no photos, so its paragraphs are the model's own."""
        if options.get("check"):
            raise ParacapError(f"{store.path} holds no photos to check against. Name their folder.")
        own = self._changed(options)
        return map(own.styled, self.backend.write_stored(store, ids, details, **own.asked(options)))

    def _changed(self, options: dict[str, Any]) -> "Author":
        """Under the call's own options, which are taken out."""
        given = {name: options.pop(name, None) for name in ("prompt", "style", "check")}
        own = replace(self, **{name: value for name, value in given.items() if value is not None})
        if own.style not in PROMPTS:
            raise ParacapError(f"There is no style {quoted(own.style)}. Choose among {', '.join(PROMPTS)}.")
        if own.check and not own.checker:
            raise ParacapError("A checkpoint cannot check its own text. Name a model as --checker.")
        return replace(own, check=bool(own.checker) and own.check is not False)

    def asked(self, options: dict[str, Any]) -> dict[str, Any]:
        usual = PROMPTS[self.style] if self.backend.takes_prompts else None
        return options | {"prompt": usual if self.prompt is None else self.prompt}

    def styled(self, caption: Caption) -> Caption:
        if self.style == "paragraph" and not self.check:
            return caption
        caption = caption.part(range(len(caption.sentences))[: _MOST_SENTENCES[self.style]])
        sentences = [without_frame(one, self.style == "alt-text") for one in caption.sentences]
        return replace(caption, sentences=sentences)

    def _checked(self, details: bool, options: dict[str, Any], view: View) -> list[Caption]:
        assert self.checker
        judge, detections = self.checker.look(view), list(map(self.checker.detect, view.photos))
        is_ours = self.backend.takes_prompts and self.prompt is None
        plans = self._plans(view, detections, options) if is_ours and self.style == "paragraph" else None
        drafts = map(self.styled, view.write(details, plans, **self.asked(options)))
        revisions = [
            Revision(
                draft,
                partial(supports, ask=partial(judge.ask, place), detections=detections[place]),
                plans[place] if plans and detections[place] and _may_grow(options) else Plan({}),
            )
            for place, draft in enumerate(drafts)
        ]
        # A paragraph can do without any sentence but its first, which is written again.
        if is_ours and (failed := [place for place, one in enumerate(revisions) if not one.has_opening]):
            other = replace(self, style="alt-text" if self.style == "sentence" else "sentence")
            again = view.part(failed).write(False, None, **other.asked(options))
            for place, caption in zip(failed, again, strict=True):
                revisions[place].try_opening(self.styled(caption).sentences[0])
        return [one.result() for one in revisions]

    def _plans(self, view: View, detections: list[Detections], options: dict[str, Any]) -> list[Plan]:
        if any(detections) or view.continues_text:
            return list(map(Plan.detected, detections))
        return [Plan.listed(one.text) for one in view.write(False, None, **options, prompt=LIST_PROMPT)]


def _may_grow(options: dict[str, Any]) -> bool:
    return not options.keys() & {"max_sentences", "max_words", "max_paragraph_words"}
