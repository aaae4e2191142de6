"""A folder, one photo at a time."""

import os
from collections import defaultdict
from collections.abc import Callable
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
from paracap.ui.editor import Editor, Form
from paracap.ui.job import Job

_ORDERS = ("Least supported first", "By name")
_AGAIN = "Write again (Alt+W)"
_READ_ONLY = "() => { document.querySelector('#text textarea').readOnly = %s; }"
_LISTED = 8

Values = dict[Any, Any]  # by component


class FolderTab:
    def __init__(self, review: Review, captioner: Callable[[], Captioner]) -> None:
        self.review, self.captioner, self.job = review, captioner, Job(review, captioner)
        self._editors: dict[str | None, Editor] = defaultdict(partial(Editor, review))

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
                self.text = gr.Textbox(
                    label="Paragraph, saved as you type (Alt+E)", lines=4, interactive=False, elem_id="text"
                )
        self.name, self.saved = gr.Textbox(visible=False), gr.Textbox(visible=False)
        self._on([page.load], self._open)
        self._on(
            [self.search.change, self.order.change, self.hide.change], self._move, trigger_mode="always_last"
        )
        self._on([self.text.change, gr.Timer(1).tick], self._update, trigger_mode="always_last")
        moves: dict[Any, Any] = {
            previous.click: partial(self._move, step=-1),
            following.click: partial(self._move, step=1),
            accept.click: partial(self._move, step=1, accept=True),
            self.listed.input: self._jump,
        }
        for trigger, action in moves.items():  # A key that is typed on the way belongs to neither photo.
            trigger(None, js=_READ_ONLY % "true")
            self._on([trigger], action).then(None, js=_READ_ONLY % "false")
        again.click(lambda: gr.Button("Writing…", interactive=False), None, again)
        written = self._on([again.click], self._write_again, concurrency_id="model")
        written.then(lambda: gr.Button(_AGAIN, interactive=True), None, again)
        start.click(self.job.start)
        stop.click(self.job.stop)

    def _on(self, triggers: list, action: Callable[[Editor, Form, str], Values], **options: Any) -> Any:
        def act(request: gr.Request, name: str, text: str, saved: str, *rest: Any) -> Values:
            search, order, hide, chosen = rest
            form = Form(_name_of(name), text or "", saved or "", search or "", order == _ORDERS[0], hide)
            try:
                return action(self._editors[request.session_hash], form, chosen) | {
                    self.status: self.job.status()
                }
            except (ParacapError, OSError) as error:
                return {self.marked: markup.fault(error)}

        inputs = [self.name, self.text, self.saved, self.search, self.order, self.hide, self.listed]
        outputs = [*inputs, self.status, self.picture, self.heading, self.marked]
        # One queue keeps the saves in order. Preprocessing would hold the list to its earlier choices.
        options = {"concurrency_id": "review", "preprocess": False, "show_progress": "hidden"} | options
        return gr.on(triggers, act, inputs, outputs, **options)

    def _open(self, editor: Editor, form: Form, chosen: str) -> Values:
        self.job.count()
        return self._move(editor, form, chosen)

    def _update(self, editor: Editor, form: Form, _: str) -> Values:
        is_typed = editor.save(form)
        if not form.name or form.name != editor.name:  # The tab has gone on since it asked.
            return {}
        if is_typed:
            return self._state(self.review[form.name]) | {self.saved: form.text}
        if not (item := editor.news(form)):
            return {}
        return self._show(
            editor, form, item, ". Accept it to replace yours" * (item != self.review[form.name])
        )

    def _move(self, editor: Editor, form: Form, _: str, step: int = 0, accept: bool = False) -> Values:
        editor.save(form, accept)
        if item := next(editor.matches(form, form.name if step else None, step or 1), None):
            return self._show(editor, form, item)
        if step and form.name:
            return self._show(editor, form, self.review[form.name], ", and the last that way")
        editor.name = ""
        return dict.fromkeys((self.name, self.saved, self.picture, self.marked), "") | {
            self.text: gr.Textbox("", interactive=False),
            self.heading: markup.heading("No photo matches.", ""),
            self.listed: gr.Radio([], value=None),
        }

    def _jump(self, editor: Editor, form: Form, chosen: str) -> Values:
        editor.save(form)
        return self._show(editor, form, self.review[_name_of(chosen)])

    def _write_again(self, editor: Editor, form: Form, _: str) -> Values:
        """`_update` shows it, since by then the reviewer may be typing, or at another photo."""
        if form.name:
            editor.save(form)
            editor.draft = form, self.review.write_again(form.name, self.captioner())
        return {}

    def _show(self, editor: Editor, form: Form, item: Item, remark: str = "") -> Values:
        editor.show(item.name)
        coming = [item, *islice(editor.matches(form, item.name, 1), _LISTED - 1)]
        choices = [(printable(one.name) + " ✓" * one.is_reviewed, _handle(one.name)) for one in coming]
        text = item.text.encode(errors="replace").decode().replace("\r\n", "\n")  # as a browser keeps it
        return self._state(item, remark) | {
            self.name: _handle(item.name),
            self.text: gr.Textbox(text, interactive=True),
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
