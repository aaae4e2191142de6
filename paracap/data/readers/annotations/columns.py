"""Finding the id, text and split among a table's columns or a record's keys."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from paracap.data.readers.split_names import split_flagged, split_named
from paracap.errors import ParacapError
from paracap.text.display import listed, quoted

Role = Literal["paragraphs", "predictions", "references", "objects"]

# Names are compared without case, spaces or punctuation. Within a tuple, the earlier wins.
_IMAGE_IDS = ("imageid", "cocoid", "imgid", "photoid", "pictureid", "imageids")
_FILES = (
    *("filename", "imagefilename", "imagename", "imagefile", "imagepath", "imgname", "imgpath"),
    *("image", "img", "photo", "picture", "file", "filepath", "path"),
)
_FILE_LISTS = ("images", "imagepaths", "imagefiles", "filenames")
_GENERIC_IDS = ("id", "ids", "key", "url", "imageurl", "name", "studyid")
_SPLITS = ("split", "subset", "set", "partition")

_ID_LIKE = re.compile(r"(?:id|idx|index|nr|no|number|name|file|path)s?$")

# Patterns for a text's name without its number and plural. Two names that fit the same one are rivals.
_NOUN = "(?:caption|text|paragraph|description|sentence|report)?"
_VAGUE = "output|gen|generation"
_PREDICTED = (
    f"(?!(?:{_VAGUE})$)(?:model|system)?{_NOUN}"
    f"(?:pred|predict(?:ed|ion)?|hypo?|hypothes[ie]|generated|candidate|{_VAGUE}){_NOUN}"
)
_REFERENCED = f"{_NOUN}(?:ref(?!$)|reference|gt|groundtruth|gold){_NOUN}"
_REFERENCED += f"|(?:true|target|actual|real|expected)(?!$){_NOUN}"
_ANSWER = "actual|expected|truth|target|answer|label"
_USUAL = "caption|text|description"
_RARE = "raw|sentence|comment|annotation|desc"
_RAREST = "report|phrase|conversation|message"
_TEXTS: dict[Role, tuple[str, ...]] = {
    "paragraphs": (
        *("paragraph", f"{_USUAL}|prediction|reference|generatedtext", f"{_RARE}|output|pred|ref"),
        *(_RAREST, f"{_REFERENCED}|{_PREDICTED}"),
    ),
    "predictions": (_PREDICTED, f"paragraph|{_USUAL}|{_VAGUE}", _RARE, _RAREST, f"{_REFERENCED}|ref"),
    "references": (
        _REFERENCED,
        "paragraph",
        f"{_USUAL}|ref",
        _RARE,
        _RAREST,
        _ANSWER,
        f"{_PREDICTED}|{_VAGUE}",
    ),
    "objects": (
        "object",
        "(?:true|gt|groundtruth)object|truth|groundtruth|gt",
        "label|classe?|categor(?:y|ie)",
    ),
}


class Keys(NamedTuple):
    """Where one table or record keeps each thing."""

    image: Any  # None where each row is an image of its own
    texts: Sequence[Any]
    split: Any = None
    file: Any = None
    views: Any = None  # may list several photos
    flags: Sequence[Any] = ()  # true-or-false columns that are named after splits
    generic_id: Any = None  # beside an `image` that names files
    rivals: Sequence[Any] = ()  # might hold the texts that are meant, where `texts` is not named as such
    unnamed: Sequence[Any] = ()  # beside a bare `id`; one of them may name the photo

    def split_in(self, record: Mapping[Any, Any]) -> Any:
        if self.flags:
            return split_flagged({name: record.get(name) for name in self.flags})
        return None if self.split is None else record.get(self.split)


@dataclass(frozen=True)
class Columns:
    """The names that the user gave. What is None is found by its usual names, which depend on the role."""

    id: str | None = None
    text: str | None = None
    split: str | None = None
    role: Role = "paragraphs"
    by_row: bool = False  # whether a table of several texts may go without ids

    def find(self, names: Sequence[Any]) -> Keys | None:
        """None unless both an id and a text are there."""
        image = self.id_key(names)
        others = [name for name in names if name != image]
        is_by_row = self.by_row and not self.id and not any(_ID_LIKE.search(plain_name(one)) for one in names)
        has_ids = image is not None or (is_by_row and len(list(filter(None, names))) > 1)
        texts = self.text_keys(others) if has_ids else []
        if not texts:
            return None
        keys = self.split_keys(names)._replace(image=image, texts=texts)
        own, opposite = (_PREDICTED, _REFERENCED) if self.role == "predictions" else (_REFERENCED, _PREDICTED)
        if self.role in ("predictions", "references") and not (self.text or _fits(own, texts[0])):
            keys = keys._replace(rivals=[one for one in others if not (one in texts or _fits(opposite, one))])
        file = file_key(others)
        if self.id:
            return keys._replace(views=file)
        unnamed = [one for one in others if one not in texts] if plain_name(image) == "id" else []
        return keys._replace(file=file, views=file, generic_id=_first(others, _GENERIC_IDS), unnamed=unnamed)

    def id_key(self, names: Sequence[Any]) -> Any:
        return _first(names, [self.id] if self.id else [*_IMAGE_IDS, *_FILES, *_GENERIC_IDS, *_FILE_LISTS])

    def split_keys(self, names: Sequence[Any]) -> Keys:
        """With only `split` or `flags` filled in."""
        found = _first(names, [self.split] if self.split else _SPLITS)
        if self.split and found is None:
            raise ParacapError(
                f"there is no {quoted(self.split)} among {listed(names, 12)}; fix --split-column"
            )
        if found is not None or self.role == "predictions":
            return Keys(None, (), found)
        flags = [name for name in names if split_named(name, as_flag=True)]
        # Alone, this may as well say that the row is sound.
        return Keys(None, (), flags=[] if list(map(plain_name, flags)) in (["valid"], ["isvalid"]) else flags)

    def text_keys(self, names: Sequence[Any]) -> list[Any]:
        """One column, or a numbered family of them such as `caption_1` to `caption_5`."""
        if self.text:
            return [name for name in names if plain_name(name) == plain_name(self.text)]
        for usual in _TEXTS[self.role]:
            found = [name for name in names if _fits(usual, name)]
            if len({_base_name(name) for name in found}) > 1:
                raise ParacapError(f"any of {listed(found)} could be the text; choose one with --text-column")
            if found:
                return found
        return []

    def missing_column_message(self, names: Sequence[Any]) -> str:
        """Why `find` found nothing."""
        lacks_id = self.id_key(names) is None and (not self.by_row or bool(self.text_keys(names)))
        usual_text = "objects" if self.role == "objects" else "paragraph"
        given, usual, flag = (self.id, "image_id", "id") if lacks_id else (self.text, usual_text, "text")
        wanted = quoted(given) if given else f"{flag} column such as {usual!r}"
        return f"there is no {wanted} among {listed(names, 12)}; name one with --{flag}-column"


def file_key(names: Sequence[Any]) -> Any:
    return _first(names, [*_FILES, *_FILE_LISTS])


def names_a_side(name: object) -> bool:
    """Whether a column is named as predictions or as references, unlike `caption`."""
    return _fits(f"{_PREDICTED}|{_REFERENCED}|{_ANSWER}", name)


def plain_name(name: object) -> str:
    return re.sub(r"[\W_]+", "", str(name).casefold())


def _base_name(name: object) -> str:
    return plain_name(name).rstrip("0123456789").removesuffix("s")


def _fits(pattern: str, name: object) -> bool:
    return re.fullmatch(pattern, _base_name(name)) is not None


def _first(names: Sequence[Any], wanted: Sequence[str]) -> Any:
    present = {plain_name(name): name for name in reversed(names)}
    return next((present[name] for name in map(plain_name, wanted) if name in present), None)
