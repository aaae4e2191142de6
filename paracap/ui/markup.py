"""The page's HTML. Users' text is escaped, and a photo is inlined, so no file is served."""

from collections.abc import Mapping
from html import escape
from pathlib import Path

from PIL import Image

from paracap.captioning.caption import sentences_of
from paracap.captioning.checking import WEAK
from paracap.errors import ParacapError
from paracap.text.display import printable
from paracap.vision.photos import MAX_SIDE, open_photo, photo_uri, shrunk


def picture(photo: Image.Image) -> str:
    return f'<img class="photo" alt="The photo" src="{photo_uri(shrunk(photo, MAX_SIDE), 85)}">'


def picture_within(folder: Path, path: Path) -> str:
    if not path.resolve().is_relative_to(folder.resolve()):
        return fault("This is a link to a photo outside the folder, which the page does not show.")
    try:
        return picture(open_photo(path))
    except ParacapError as error:
        return fault(error)


def paragraph(text: str, support: Mapping[str, float]) -> str:
    """A sentence keeps its mark for as long as it is not changed."""
    parts = []
    for sentence in sentences_of(text) if text else ():
        value = next((value for own, value in support.items() if sentence in own), 1.0)
        marked = f"<mark>{_text(sentence)}</mark><sup>{min(value, WEAK - 0.01):.2f}</sup>"
        parts.append(marked if value < WEAK else _text(sentence))
    return f'<p class="paragraph" dir="auto">{" ".join(parts)}</p>'


def heading(name: str, remark: str) -> str:
    return f'<p><b>{_text(name)}</b> <span class="remark">{_text(remark)}</span></p>'


def progress(done: int, total: int, place: str, remark: str) -> str:
    count = f"{done:,} of {total:,} photos have a paragraph in {_text(place)}."
    return f'<p><progress value="{done}" max="{total}"></progress> {count} {_text(remark)}</p>'


def fault(message: object) -> str:
    return f'<p class="fault" role="alert">{"<br>".join(map(_text, str(message).splitlines()))}</p>'


def _text(text: str) -> str:
    return escape(printable(" ".join(text.split())))
