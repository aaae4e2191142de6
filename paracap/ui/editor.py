"""One browser tab's way through a folder. Its requests may come late, and others may edit the same files."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from paracap.captioning.review import Item, Review
from paracap.errors import ParacapError


class Form(NamedTuple):
    """As the browser had it. The name goes with the text, so that an edit can reach no other photo."""

    name: str
    text: str
    saved: str  # the text, when it last heard from us
    search: str
    weakest_first: bool
    hides_reviewed: bool


@dataclass
class Editor:
    review: Review
    name: str = ""  # of the photo that was sent last
    known: dict[str, str] = field(
        default_factory=dict
    )  # the stored texts, as this tab has seen or saved them
    draft: tuple[Form, Item] | None = None  # a paragraph that was written again, and where it was asked for
    _warned: str = ""

    def save(self, form: Form, accept: bool = False) -> bool:
        """What was typed, if anything. Each action begins with this, since the last keys may be unsent."""
        if not form.name or (form.text == form.saved and not (accept and form.text)):
            return False
        item, text = self.review[form.name], form.text.strip()
        is_clash = item.state == "edited" and item.text not in (text, self.known.get(form.name))
        if is_clash and not (accept and self._warned == form.name):
            self._warned = form.name
            raise ParacapError(
                f"This text was changed elsewhere, to: {item.text}\n"
                "Accept to put yours in its place, or reload the page to keep that."
            )
        if accept or item.text != text:
            self.review.save(form.name, text)
        self.known[form.name], self._warned = text, ""
        return True

    def news(self, form: Form) -> Item | None:
        """What should take the place of an untouched text: a draft, or what has been stored since."""
        draft, self.draft = self.draft, None
        if draft and draft[0][:2] == form[:2]:
            return draft[1]
        item = self.review[form.name]
        return item if item.text != self.known.get(form.name) else None

    def show(self, name: str) -> None:
        self.name, self.known[name] = name, self.review[name].text

    def matches(self, form: Form, after: str | None, step: int) -> Iterator[Item]:
        names, words = self.review.names(form.weakest_first)[::step], form.search.casefold().split()
        for item in map(self.review.__getitem__, names[names.index(after) + 1 if after in names else 0 :]):
            is_found = all(word in f"{item.name} {item.text}".casefold() for word in words)
            if is_found and not (form.hides_reviewed and item.is_reviewed):
                yield item
