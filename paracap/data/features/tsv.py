"""Bottom-up attention's six-column TSV and LXMERT's ten-column one."""

import binascii
import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from paracap import limits
from paracap.data.features.checks import check_regions, check_shape
from paracap.data.features.source import Wanted
from paracap.data.readers.formats.opening import open_unpacked
from paracap.data.records import ImageRegions, NamedRegions
from paracap.errors import ParacapError, located
from paracap.text.display import counted, printable, quoted

_LAYOUTS = {
    6: ("id", "width", "height", "count", "boxes", "features"),
    10: ("id", "height", "width", "", "scores", "", "", "count", "boxes", "features"),
}
_HEADINGS = {
    **dict.fromkeys(("image_id", "img_id", "id"), "id"),
    **dict.fromkeys(("image_w", "img_w", "width"), "width"),
    **dict.fromkeys(("image_h", "img_h", "height"), "height"),
    **dict.fromkeys(("num_boxes", "n", "count"), "count"),
    "objects_conf": "scores",
    "boxes": "boxes",
    "features": "features",
}
_MAX_LINE = limits.IMAGE_BYTES * 3 // 2  # Base64 takes four characters for three bytes.
_SHORT_LINE = 100
_MAX_IDLE = 10**7
_CUT_OFF = "the line is cut off or damaged, so copy the file again"


def read_tsv(path: Path, wanted: Wanted) -> Iterator[NamedRegions]:
    separator = ""
    layout: Sequence[str] = ()
    idle = 0  # what has been read since the last image, in characters; a short line counts as a long one
    for place, line in _lines(path):
        if idle > _MAX_IDLE:
            raise ParacapError(f"{place}: over the limit for lines that hold no features; is it a TSV?")
        idle += max(len(line), _SHORT_LINE)
        if not line.strip(' \t,;|"\x1a\0'):
            continue
        line_separator = separator or max("\t,;|", key=line.count)
        cells = _cells(line, line_separator)
        headings = [_HEADINGS.get(re.sub(r"[ -]", "_", cell[:20].lower()), "") for cell in cells]
        if {"id", "count", "features"} <= set(headings):
            separator, layout = line_separator, headings
            continue
        if not layout and len(cells) < 4 and len(line) < 200 and "\0" not in line:  # A title.
            continue
        idle = 0
        with located(place):
            separator, layout = line_separator, layout or _LAYOUTS.get(len(cells), ())
            if not layout:
                raise ParacapError(
                    f"{counted(len(cells), 'column')}, where a feature TSV has 6 (bottom-up) or 10 (LXMERT); "
                    "the line is cut off, or this is another kind of file"
                )
            if len(cells) != len(layout):
                raise ParacapError(f"{counted(len(cells), 'column')} instead of {len(layout)}; {_CUT_OFF}")
            fields = dict(zip(layout, cells, strict=True))
            if not wanted(fields["id"]):
                continue
        with located(f"{place}, image {quoted(fields['id'])}"):
            regions = _regions(fields)
        yield NamedRegions(fields["id"], regions, place)
    if not layout:
        raise ParacapError(f"{printable(path)} holds no features; name only feature files, or move it")


def tsv_line(image_id: str, regions: ImageRegions) -> str:
    """One line of a six-column file."""
    boxes, features = (
        "" if array is None else binascii.b2a_base64(array.astype("<f4").tobytes(), newline=False).decode()
        for array in (regions.boxes, regions.features)
    )
    width, height = regions.size or (0, 0)
    return f"{image_id}\t{width}\t{height}\t{len(regions.features)}\t{boxes}\t{features}\n"


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    name = printable(path)
    with open_unpacked(path) as file:
        # Base64 is ASCII, so only the width of its characters is in question.
        text = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), errors="replace")
        for number, line in enumerate(iter(lambda: text.readline(_MAX_LINE), ""), start=1):
            if len(line) == _MAX_LINE:
                raise ParacapError(f"{name}, line {number}: over the size limit for one image; is it a TSV?")
            yield f"{name}, line {number}", line.rstrip("\n").lstrip("\ufeff")


def _cells(line: str, separator: str) -> list[str]:
    cells = [cell.strip().strip('"') for cell in line.split(separator)]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _regions(fields: dict[str, str]) -> ImageRegions:
    regions = _whole_number(fields["count"], "number of regions")
    check_shape(regions)
    features = _floats(fields["features"], "features", regions)
    boxes = _floats(fields["boxes"], "boxes", regions) if fields.get("boxes") else None
    scores = _floats(fields["scores"], "scores", regions).ravel() if fields.get("scores") else None
    width, height = (_whole_number(fields.get(side) or "0", side) for side in ("width", "height"))
    return check_regions(ImageRegions(features, boxes, (width, height), scores))


def _whole_number(cell: str, what: str) -> int:
    number = re.fullmatch(r"\+?([0-9]{1,12})(?:[.,]0{1,2})?", cell)
    if number is None:
        raise ParacapError(f"the {what} is {quoted(cell)}; it should be a whole number in plain digits")
    return int(number[1])


def _floats(cell: str, what: str, regions: int) -> np.ndarray:
    if cell.startswith("b'"):  # The original script, run under Python 3, writes the bytes' repr.
        cell = cell[2:].removesuffix("'")
    try:
        data = binascii.a2b_base64(cell, strict_mode=True)
    except ValueError:
        raise ParacapError(f"the {what} are not whole base64; {_CUT_OFF}") from None
    if not data or len(data) % (4 * regions):
        raise ParacapError(f"{len(data):,} bytes of {what} do not divide among {regions} regions; {_CUT_OFF}")
    return np.frombuffer(bytearray(data), "<f4").reshape(regions, -1)
