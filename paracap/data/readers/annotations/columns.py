"""Finding the id, text and split among a table's columns or a record's keys."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from paracap.errors import ParacapError
from paracap.text.display import listed, quoted

# Names are compared without case, spaces or punctuation. Within a tuple, the earlier wins.
_IMAGE_IDS = ("imageid", "cocoid", "imgid", "photoid", "pictureid", "imageids")
_FILES = (
    *("filename", "imagefilename", "imagename", "imagefile", "imagepath", "imgname", "imgpath"),
    *("image", "img", "photo", "picture", "file", "filepath", "path"),
)
_GENERIC_IDS = ("id", "ids", "key", "url", "imageurl", "name")
_TEXTS = (
    ("paragraph",),
    ("caption", "text", "description", "prediction", "reference", "hypothesis", "generatedtext"),
    ("raw", "sentence", "comment", "annotation", "output", "pred", "ref", "desc"),
)
_SPLITS = ("split", "subset", "set", "partition")


class Keys(NamedTuple):
    """Where one table or record keeps each thing."""

    image: Any
    texts: list[Any]
    split: Any = None
    file: Any = None


@dataclass(frozen=True)
class Columns:
    """The names that the user gave. What is None is found by its usual names."""

    id: str | None = None
    text: str | None = None
    split: str | None = None

    def find(self, names: Sequence[Any]) -> Keys | None:
        """None unless both an id and a text are there."""
        image = self.id_key(names)
        texts = self.text_keys([name for name in names if name != image]) if image is not None else []
        if not texts:
            return None
        file = None if self.id else file_key([name for name in names if name != image])
        return Keys(image, texts, self.split_key(names), file)

    def id_key(self, names: Sequence[Any]) -> Any:
        return _first(names, [self.id] if self.id else [*_IMAGE_IDS, *_FILES, *_GENERIC_IDS])

    def split_key(self, names: Sequence[Any]) -> Any:
        found = _first(names, [self.split] if self.split else _SPLITS)
        if self.split and found is None:
            raise ParacapError(
                f"there is no {quoted(self.split)} among {listed(names, 12)}; mend --split-column"
            )
        return found

    def text_keys(self, names: Sequence[Any]) -> list[Any]:
        """One column, or a numbered family of them such as `caption_1` to `caption_5`."""
        if self.text:
            return [name for name in names if plain_name(name) == plain_name(self.text)]
        for usual in _TEXTS:
            found = [name for name in names if _base_name(name) in usual]
            if len({_base_name(name) for name in found}) > 1:
                raise ParacapError(f"any of {listed(found)} could be the text; choose one with --text-column")
            if found:
                return found
        return []

    def missing_column_message(self, names: Sequence[Any]) -> str:
        """Why `find` found nothing."""
        lacks_id = self.id_key(names) is None
        given, usual, flag = (self.id, "image_id", "id") if lacks_id else (self.text, "paragraph", "text")
        wanted = quoted(given) if given else f"{flag} column such as {usual!r}"
        return f"there is no {wanted} among {listed(names, 12)}; name one with --{flag}-column"


def file_key(names: Sequence[Any]) -> Any:
    return _first(names, _FILES)


def plain_name(name: object) -> str:
    return re.sub(r"[\W_]+", "", str(name).casefold())


def _base_name(name: object) -> str:
    return plain_name(name).rstrip("0123456789").removesuffix("s")


def _first(names: Sequence[Any], wanted: Sequence[str]) -> Any:
    present = {plain_name(name): name for name in reversed(names)}
    return next((present[name] for name in map(plain_name, wanted) if name in present), None)
