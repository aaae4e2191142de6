"""A folder, one photo at a time."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any
from urllib.parse import quote, unquote_to_bytes

import gradio as gr

from paracap.captioning.captioner import Captioner
from paracap.captioning.review import Item, Review
from paracap.errors import ParacapError
from paracap.text.display import printable
from paracap.ui import markup
from paracap.ui.job import Job

_ORDERS = ("Least supported first", "By name")
_AGAIN = "Write again (Alt+W)"
_LISTED = 8

Values = dict[Any, Any]  # by component


class FolderTab:
    """The browser holds the photo's name beside its text, so that an edit can reach no other photo."""

    def __init__(self, review: Review, captioner: Callable[[], Captioner]) -> None:
        self.review, self.captioner, self.job = review, captioner, Job(review, captioner)

    def draw(self, page: gr.Blocks) -> None:
        with gr.Row():
            self.status = gr.HTML(elem_id="status")
            start, stop = gr.Button("Start captioning", scale=0, min_width=200), gr.Button("Stop", scale=0)
        with gr.Row():
            with gr.Column(scale=2, min_width=220):
                self.search = gr.Textbox(label="Search (Alt+S)", elem_id="search", max_lines=1)
                self.order = gr.Radio(_ORDERS, value=_ORDERS[0], label="Order")
                self.hide = gr.Checkbox(label="Hide reviewed photos")
                self.listed = gr.Radio([], label="From here on", elem_id="listed")
            with gr.Column(scale=5):
                self.picture = gr.HTML(elem_id="picture")
            with gr.Column(scale=4):
                with gr.Row():
                    previous = gr.Button("Previous (Alt+↑)", size="md", elem_id="previous")
                    following = gr.Button("Next (Alt+↓)", size="md", elem_id="next")
                with gr.Row():
                    again = gr.Button(_AGAIN, size="md", elem_id="again")
                    accept = gr.Button("Accept (Ctrl+Enter)", size="md", variant="primary", elem_id="accept")
                self.heading, self.marked = gr.HTML(elem_id="heading"), gr.HTML(elem_id="marked")
                self.text = gr.Textbox(label="Paragraph, saved as you type (Alt+E)", lines=4, elem_id="text")
        self.name, self.saved = gr.Textbox(visible=False), gr.Textbox(visible=False)
        self.newest = gr.State("")  # the name that the server sent last, which a late request does not have
        inputs = {self.name, self.saved, self.text, self.search, self.order, self.hide}
        outputs = {*inputs, self.newest, self.listed, self.status, self.picture, self.heading, self.marked}

        def on(
            triggers: list, action: Callable[[Values], Values], also: Any = self.newest, **options: Any
        ) -> Any:
            """In one queue, so that saves keep their order."""
            options = {"concurrency_id": "review", "show_progress": "hidden"} | options
            return gr.on(triggers, partial(self._guarded, action), {*inputs, also}, outputs, **options)

        filters = [page.load, self.search.change, self.order.change, self.hide.change]
        on(filters, partial(self._move, step=0), trigger_mode="always_last")
        on([previous.click], partial(self._move, step=-1))
        on([following.click], partial(self._move, step=1))
        on([self.listed.input], self._jump, self.listed, preprocess=False)  # whose choices may have changed
        on([self.text.change], self._update, trigger_mode="always_last")
        on([gr.Timer(1).tick], self._update)
        on([accept.click], self._accept)
        again.click(lambda: gr.Button("Writing…", interactive=False), None, again)
        written = on([again.click], self._write_again, concurrency_id="model")
        written.then(lambda: gr.Button(_AGAIN, interactive=True), None, again)
        start.click(self.job.start)
        stop.click(self.job.stop)

    def _guarded(self, action: Callable[[Values], Values], values: Values) -> Values:
        try:
            return action({part: value or "" for part, value in values.items()}) | {
                self.status: self.job.status()
            }
        except (ParacapError, OSError) as error:
            return {self.marked: markup.fault(error)}

    def _update(self, values: Values) -> Values:
        """Save what was typed. If nothing was, show a paragraph that has just come."""
        is_typed = self._save_typing(values)
        if not values[self.name] or values[self.name] != values[self.newest]:
            return {}
        item = self._item(values)
        if is_typed:
            return self._state(item) | {self.saved: values[self.text]}
        return self._show(item, values) if item.text and not values[self.text] else {}

    def _move(self, values: Values, step: int) -> Values:
        self._save_typing(values)
        found = self._matches(values, _name_of(values[self.name]) if step else None, step or 1)
        if item := next(found, None):
            return self._show(item, values)
        if step and values[self.name]:
            return self._show(self._item(values), values, ", and the last that way")
        empty = dict.fromkeys((self.name, self.newest, self.saved, self.text, self.picture, self.marked), "")
        return empty | {
            self.heading: markup.heading("No photo matches.", ""),
            self.listed: gr.Radio([], value=None),
        }

    def _jump(self, values: Values) -> Values:
        self._save_typing(values)
        return self._show(self.review[_name_of(values[self.listed])], values)

    def _accept(self, values: Values) -> Values:
        if values[self.name] and values[self.text]:
            self.review.save(self._item(values).name, values[self.text])
        return self._move(values | {self.saved: values[self.text]}, 1)

    def _write_again(self, values: Values) -> Values:
        if not values[self.name]:
            return {}
        self._save_typing(values)
        item = self.review.write_again(self._item(values).name, self.captioner())
        return self._show(item, values, "" if item == self._item(values) else ". Accept it to replace yours")

    def _save_typing(self, values: Values) -> bool:
        """Each action begins with this, since the last keys may not have been sent yet."""
        is_typed = bool(values[self.name]) and values[self.text] != values[self.saved]
        if is_typed and self._item(values).text != values[self.text].strip():
            self.review.save(self._item(values).name, values[self.text])
        return is_typed

    def _item(self, values: Values) -> Item:
        return self.review[_name_of(values[self.name])]

    def _matches(self, values: Values, after: str | None, step: int) -> Iterator[Item]:
        names = self.review.names(values[self.order] == _ORDERS[0])[::step]
        words = values[self.search].casefold().split()
        for item in map(self.review.__getitem__, names[names.index(after) + 1 if after in names else 0 :]):
            is_found = all(word in f"{item.name} {item.text}".casefold() for word in words)
            if is_found and not (values[self.hide] and item.is_reviewed):
                yield item

    def _show(self, item: Item, values: Values, remark: str = "") -> Values:
        coming = [item, *islice(self._matches(values, item.name, 1), _LISTED - 1)]
        choices = [(printable(one.name) + " ✓" * one.is_reviewed, _handle(one.name)) for one in coming]
        text = item.text.encode(errors="replace").decode()
        return self._state(item, remark) | {
            self.name: _handle(item.name),
            self.newest: _handle(item.name),
            self.text: text,
            self.saved: text,
            self.picture: markup.picture_within(self.review.path, item.path),
            self.listed: gr.Radio(choices, value=_handle(item.name)),
        }

    def _state(self, item: Item, remark: str = "") -> Values:
        return {
            self.heading: markup.heading(item.name, item.state + remark),
            self.marked: markup.paragraph(item.text, item.support),
        }


def _handle(name: str) -> str:
    """A file's name need not be valid Unicode."""
    return quote(os.fsencode(name))


def _name_of(handle: str | None) -> str:
    return os.fsdecode(unquote_to_bytes(handle or ""))
