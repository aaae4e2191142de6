"""Image ids. Files spell one image in many ways, and two images sometimes almost alike.

`132417`, `"132417.jpg"`, `"train2014/COCO_train2014_000000132417.jpg"` and `"000000132417.npz"` are one
image. `"cats/1.jpg"` and `"dogs/1.jpg"` in one file are two.
"""

import numbers
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import NamedTuple

from paracap import limits
from paracap.errors import ParacapError
from paracap.text.display import listed, quoted

RAW_ENDINGS = (".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".pef")
PHOTO_ENDINGS = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".avif", ".heic", ".heif", ".hif", ".jp2", ".jxl"),
    *(".bmp", ".gif", ".tif", ".tiff", ".ppm", ".pgm", *RAW_ENDINGS),
)
_PHOTO_ENDING = "|".join(map(re.escape, PHOTO_ENDINGS))
# Features and texts may be named "x.jpg.npz".
_ENDINGS = re.compile(rf"(?<=.)(?:(?P<photo>{_PHOTO_ENDING})|\.np[yz]|\.txt|\.caption)*\Z", re.IGNORECASE)
# Flickr's caption files number an image's captions: "x.jpg#0", "x.jpg#enc#0", and once "x.jpg.1#0".
_CAPTION_NUMBER = re.compile(rf"((?:{_PHOTO_ENDING})(?:\.\d+)?)(?:#[a-z]+)?#\d+(?=\.|\Z)", re.IGNORECASE)
_COCO_STEM = re.compile(r"(?:COCO_(?:train|val|test)\d{4}_)?([0-9]{12})")
# A spreadsheet shows 2354019 as 2354019.0, 2,354,019, 2.354.019 or 2.354019E+06.
_WHOLE_DECIMAL = re.compile(r"([0-9]+)[.,]0{1,2}")
_GROUPED = re.compile(r"([1-9][0-9]{0,2}(?:(?:[,\s'][0-9]{3})+|(?:\.[0-9]{3}){2,}))(?:\.0+)?")
_SCIENTIFIC = re.compile(r"([0-9])[.,]([0-9]+)E\+([0-9]{1,3})", re.IGNORECASE)
# Excel's #N/A and #VALUE!, in its many languages; LibreOffice's Err:502; and pandas' empty cell as text.
SPREADSHEET_ERROR = re.compile(r"#(?:N/[ABD]|NV|Н/Д|[¡¿]?[A-ZÀ-ÝА-Я/0]{3,10}[!?])|Err:\d{3}|nan|NaN")
_PLAIN_NUMBER = re.compile(r"0|[1-9][0-9]{0,17}")


class _Name(NamedTuple):
    folders: tuple[str, ...]
    stem: str
    ending: str  # the photo's
    is_path: bool  # a bare id says nothing about folders

    @property
    def short(self) -> str:
        stem = _plain_digits(self.stem)
        return str(int(stem)) if stem.isdecimal() else stem


def id_as_text(raw: object) -> str:
    """The id as text, with nothing dropped but a spreadsheet's number format."""
    if type(raw) in (int, str) and (text := str(raw)).isascii() and text.isdigit() and len(text) < 20:
        return text  # The common case, without the patterns.
    if isinstance(raw, float) and raw.is_integer() and abs(raw) < 2**53:
        raw = int(raw)
    if isinstance(raw, bool) or not isinstance(raw, str | numbers.Integral | PurePath):
        raise ParacapError(f"{quoted(raw)} is no image id; use a whole number, a name or a path")
    text = unicodedata.normalize("NFC", str(raw)).replace("\ufeff", "").replace("\u200b", "").strip()
    if (
        not text
        or text.lower() in ("n/a", "#n/a")
        or (text[0] == "#" and SPREADSHEET_ERROR.fullmatch(text.upper()))
    ):
        raise ParacapError(f"the image id is {quoted(text) if text else 'empty'}; fill it in")
    if len(text.encode(errors="surrogatepass")) > limits.ID_BYTES:
        raise ParacapError(f"the id {quoted(text)} is over {limits.ID_BYTES} bytes; is that column the id?")
    if number := _SCIENTIFIC.fullmatch(text):
        digits, length = number[1] + number[2], int(number[3]) + 1
        if len(digits) < length or digits[length:].strip("0"):
            raise ParacapError(f"a spreadsheet has rounded the id {quoted(text)}; save that column as text")
        return digits[:length]
    return _plain_digits(text)


def canonical_id(raw: object) -> str:
    """The shortest spelling of one id. For the ids of a whole file, use `canonical_ids`."""
    return _parse(raw).short


def canonical_ids(raws: Iterable[object]) -> list[str]:
    """The shortest spellings that keep different images apart, one for each of `raws`."""
    names = [_parse(raw) for raw in raws]
    alike: dict[str, set[_Name]] = defaultdict(set)
    for name in names:
        alike[name.short].add(name)
    # Once folders tell two images apart, they are part of every id.
    keep_folders = any(len({name.folders for name in group if name.is_path}) > 1 for group in alike.values())
    shared = _shared_depth([name.folders for name in names]) if keep_folders else 0
    neighbours: dict[tuple[tuple[str, ...], str], set[_Name]] = defaultdict(set)
    for short, group in alike.items():
        for name in group:
            neighbours[name.folders[shared:] if keep_folders else (), short].add(name)

    spellings: dict[_Name, str] = {}
    for (folders, short), group in neighbours.items():
        keep_zeros = len({name.stem for name in group}) > 1
        for name in group:
            endings = {other.ending for other in group if other.ending and other.stem == name.stem}
            file = (name.stem if keep_zeros else short) + (name.ending if len(endings) > 1 else "")
            spellings[name] = "/".join([*folders, file])
    return [spellings[name] for name in names]


def folder_of(raw: object) -> str:
    """The innermost folder of an id that is a path; empty for any other."""
    return "".join(_parse(raw).folders[-1:])


def public_id(image_id: str) -> int | str:
    """The id as COCO results want it: an int where it is a plain number."""
    return int(image_id) if _PLAIN_NUMBER.fullmatch(image_id) else image_id


class IdIndex:
    """Finds which of some known ids another file's spelling means."""

    def __init__(self, ids: Iterable[str]) -> None:
        # Under each end of its path, so that a name that every folder has is found at once.
        self._alike: dict[tuple[str | None, ...], dict[str, _Name]] = defaultdict(dict)
        for image_id in ids:
            name = _parse(image_id)
            for depth in range(len(name.folders) + 1):
                self._alike[*name.folders[depth:], name.short][image_id] = name
            if not name.folders:
                self._alike[None, name.short][image_id] = name

    def find(self, raw: object) -> str | None:
        """The known id, or None. A spelling that fits several is an error."""
        name = _parse(raw)
        for folders in [
            *(name.folders[depth:] for depth in range(len(name.folders))),
            (None,) if name.folders else (),
        ]:
            known = self._alike.get((*folders, name.short), {}).items()
            if fits := {image_id: fit for image_id, one in known if (fit := _fit(name, one)) is not None}:
                break
        closest = max(fits.values(), default=None)
        best = [image_id for image_id, fit in fits.items() if fit == closest]
        if len(best) > 1:
            raise ParacapError(
                f"the id {quoted(raw)} could be any of {listed(best)}; spell it as one of those"
            )
        return best[0] if best else None


def _parse(raw: object) -> _Name:
    text = id_as_text(raw)
    if text.isalnum() and len(text) != 12:  # The common case, without the patterns.
        return _Name((), text, "", is_path=False)
    address = text.partition("?")[0]
    path = address if "://" in address and address.lower().endswith(PHOTO_ENDINGS) else text
    *folders, file = [part for part in re.split(r"[/\\]", path) if part.strip() not in ("", ".")] or [path]
    endings = _ENDINGS.search(_CAPTION_NUMBER.sub(r"\1", file.strip()))
    assert endings is not None  # Every part of the pattern is optional.
    stem = endings.string[: endings.start()].strip()
    coco = _COCO_STEM.fullmatch(stem)
    return _Name(
        tuple(folders), str(int(coco[1])) if coco else stem, (endings["photo"] or "").lower(), stem != text
    )


def _plain_digits(text: str) -> str:
    number = None if text.isalnum() else _WHOLE_DECIMAL.fullmatch(text) or _GROUPED.fullmatch(text)
    return re.sub(r"\D", "", number[1]) if number else text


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
