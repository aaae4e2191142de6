"""The page, and the server that keeps it to this machine."""

import os
import signal
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

import gradio as gr
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from paracap.captioning.backends.base import PROMPTS, Style
from paracap.captioning.captioner import Captioner
from paracap.captioning.review import Review
from paracap.errors import ParacapError
from paracap.ui import markup
from paracap.ui.folder_tab import FolderTab
from paracap.vision.photos import open_photo

_BATCH_SIZE = 4  # so that progress shows, and a stop or another photo need not wait long


def serve(make: Callable[[], Captioner], review: Review | None, port: int | None) -> None:
    """Until it is interrupted. `make` is called when the model is first needed."""
    if port is not None and not 0 < port < 2**16:
        raise ParacapError(f"There is no port {port}. Choose one from 1024 to 65535.")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # so that the uploads go
    with TemporaryDirectory() as uploads:
        # Gradio serves all that is in this folder. Its default one is shared with other programs.
        os.environ |= {"GRADIO_TEMP_DIR": uploads, "GRADIO_ALLOWED_PATHS": ""}
        with gr.Blocks(title="paracap", analytics_enabled=False, fill_width=True) as page:
            captioner = _once(make)
            if review is not None:
                with gr.Tab("Folder"):
                    FolderTab(review, captioner).draw(page)
            with gr.Tab("One photo"):
                _photo_tab(captioner)
        hosts = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
        try:
            _, address, _ = page.launch(
                server_name="127.0.0.1",
                server_port=port,
                app_kwargs={"middleware": [hosts]},  # or any site could point its name at this machine
                theme=gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
                css_paths=Path(__file__).with_name("page.css"),
                head_paths=Path(__file__).with_name("keys.html"),
                footer_links=[],
                quiet=True,
                prevent_thread_lock=True,
                **dict.fromkeys(
                    ("share", "ssr_mode", "mcp_server", "enable_monitoring", "run_history"), False
                ),
            )
        except OSError:
            raise ParacapError(
                f"The port {port or 7860} cannot be used. Choose another with --port."
            ) from None
        print(f"The page is at {address}. Ctrl-C ends it.", flush=True)
        try:
            page.block_thread()
        finally:
            if review is not None:
                review.stop()


def _once(make: Callable[[], Captioner]) -> Callable[[], Captioner]:
    lock = Lock()

    @cache
    def made() -> Captioner:
        captioner = make()
        captioner.backend.batch_size = _BATCH_SIZE
        captioner.author.settings()  # loads the checker
        return captioner

    def captioner() -> Captioner:
        with lock:
            return made()

    return captioner


def _photo_tab(captioner: Callable[[], Captioner]) -> None:
    def describe(path: str | None, style: Style) -> tuple[str, str, str]:
        if not path:
            return "", "", ""
        try:
            photo = open_photo(path)
            caption = captioner().caption(photo, style=style)
        except (ParacapError, OSError) as error:
            return "", markup.fault(str(error).replace(path, Path(path).name)), ""
        return markup.picture(photo), markup.paragraph(caption.text, dict(caption.supported)), caption.text

    with gr.Row():
        with gr.Column():
            file = gr.File(label="Photo", height=170, elem_id="upload")
            picture = gr.HTML()
        with gr.Column():
            style = gr.Radio(list(PROMPTS), value="paragraph", label="Style")
            marked = gr.HTML(elem_id="result", min_height=60)
            text = gr.Textbox(label="Text to copy", interactive=False, lines=3, buttons=["copy"])
    gr.on(
        [file.change, style.change],
        describe,
        [file, style],
        [picture, marked, text],
        trigger_mode="always_last",
    )
