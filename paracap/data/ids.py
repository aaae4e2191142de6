"""Image ids. Files spell one image in many ways, and two images sometimes almost alike.

`132417`, `"132417.jpg"`, `"train2014/COCO_train2014_000000132417.jpg"` and `"000000132417.npz"` are one image.
`"cats/1.jpg"` and `"dogs/1.jpg"` in one file are two.
"""

import numbers
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from paracap.data import limits
from paracap.errors import ParacapError
from paracap.text.display import listed, quoted

PHOTO_ENDINGS = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".heic", ".avif", ".ppm")

_ENDINGS = re.compile(
    rf"(?<=.)(?P<photo>{'|'.join(map(re.escape, PHOTO_ENDINGS))})?(?(photo)(?:#\d+)?)(?:\.np[yz]|\.txt)?\Z",
    re.I,
)
_NUMBER = re.compile(r"(?:COCO_(?:train|val|test)\d{4}_)?0*([0-9]+)")
# A spreadsheet shows 2354019 as 2354019.0 or 2,354,019.
_FORMATTED_NUMBER = re.compile(r"([0-9]+)[.,]0{1,2}|([1-9][0-9]{0,2}(?:[, \xa0\u202f'][0-9]{3})+)(?:\.0+)?")
_ROUNDED_NUMBER = re.compile(r"[0-9][.,][0-9]+E\+[0-9]+", re.I)
_PLAIN_NUMBER = re.compile(r"0|[1-9][0-9]{0,17}")


class _Name(NamedTuple):
    folders: tuple[str, ...]
    stem: str
    ending: str

    @property
    def short(self) -> str:
        number = _NUMBER.fullmatch(self.stem)
        return number[1] if number else self.stem


def spell_id(raw: object) -> str:
    """The id as text, with nothing dropped but a spreadsheet's number format."""
    if isinstance(raw, float) and raw.is_integer() and abs(raw) < 2**53:
        raw = int(raw)
    if isinstance(raw, bool) or (
        not isinstance(raw, str | numbers.Integral) and not hasattr(raw, "__fspath__")
    ):
        raise ParacapError(f"{quoted(raw)} is no image id; use a whole number, a name or a path")
    text = unicodedata.normalize("NFC", str(raw)).replace("\ufeff", "").replace("\u200b", "").strip()
    if not text:
        raise ParacapError("the image id is empty; fill it in")
    if len(text.encode(errors="replace")) > limits.ID_BYTES:
        raise ParacapError(
            f"the id {quoted(text)} is over {limits.ID_BYTES} bytes long; is that column the id?"
        )
    if _ROUNDED_NUMBER.fullmatch(text):
        raise ParacapError(f"a spreadsheet has rounded the id {quoted(text)}; save that column as text")
    number = _FORMATTED_NUMBER.fullmatch(text)
    return re.sub(r"\D", "", number[1] or number[2]) if number else text


def canonical_id(raw: object) -> str:
    """The shortest spelling of one id. For the ids of a whole file, use `canonical_ids`."""
    return _parse(raw).short


def canonical_ids(raws: Iterable[object]) -> list[str]:
    """The shortest spellings that keep different images apart, one for each of `raws`."""
    names = [_parse(raw) for raw in raws]
    alike: dict[str, set[_Name]] = defaultdict(set)
    for name in names:
        alike[name.short].add(name)
    clashes = [group for group in alike.values() if len(group) > 1]
    # Once folders tell two images apart, they are part of every id.
    keep_folders = any(_differ_in_folders(group) for group in clashes)
    shared = _shared_depth([name.folders for name in names]) if keep_folders else 0

    def spell(name: _Name) -> str:
        folders = name.folders[shared:] if keep_folders else ()
        rivals = [other for other in alike[name.short] if not keep_folders or other.folders == name.folders]
        stem = name.stem if len({other.stem for other in rivals}) > 1 else name.short
        endings = {other.ending for other in rivals if other.ending and other.stem == name.stem}
        return "/".join([*folders, stem + name.ending if len(endings) > 1 else stem])

    if not clashes:
        return [name.short for name in names]
    spellings = {name: spell(name) for name in set(names)}
    return [spellings[name] for name in names]


def public_id(image_id: str) -> int | str:
    """The id as COCO results want it: an int where it is a plain number."""
    return int(image_id) if _PLAIN_NUMBER.fullmatch(image_id) else image_id


class IdIndex:
    """Finds which of some known ids another file's spelling means."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._alike: dict[str, dict[str, _Name]] = defaultdict(dict)
        for image_id in ids:
            name = _parse(image_id)
            self._alike[name.short][image_id] = name

    def find(self, raw: object) -> str | None:
        """The known id, or None. A spelling that fits several is an error."""
        name = _parse(raw)
        fits = {
            image_id: fit
            for image_id, known in self._alike.get(name.short, {}).items()
            if (fit := _fit(name, known)) is not None
        }
        closest = max(fits.values(), default=None)
        best = [image_id for image_id, fit in fits.items() if fit == closest]
        if len(best) > 1:
            raise ParacapError(
                f"the id {quoted(raw)} could be any of {listed(best)}; spell it as one of those"
            )
        return best[0] if best else None


def _parse(raw: object) -> _Name:
    text = spell_id(raw)
    if text.isalnum():
        return _Name((), text, "")
    if text.startswith(("http://", "https://")) and (path := text.partition("?")[0]).lower().endswith(
        PHOTO_ENDINGS
    ):
        text = path
    *folders, file = [part for part in re.split(r"[/\\]", text) if part not in ("", ".")] or [text]
    endings = _ENDINGS.search(file)
    assert endings is not None  # Every part of the pattern is optional.
    return _Name(tuple(folders), file[: endings.start()], (endings["photo"] or "").lower())


def _differ_in_folders(group: set[_Name]) -> bool:
    return len({name.folders for name in group}) > 1


def _shared_depth(paths: Sequence[Sequence[str]]) -> int:
    """How many leading parts all of the paths have in common."""
    levels = list(zip(*paths, strict=False))
    return next((depth for depth, level in enumerate(levels) if len(set(level)) > 1), len(levels))


def _fit(name: _Name, known: _Name) -> tuple[int, bool, bool, bool] | None:
    """How well two spellings of one short id agree, as a sort key; None where they contradict each other."""
    folders = _shared_depth([name.folders[::-1], known.folders[::-1]])
    if name.folders and known.folders and not folders:
        return None
    if name.ending and known.ending and name.ending != known.ending:
        return None
    return folders, folders == len(known.folders), name.stem == known.stem, name.ending == known.ending
