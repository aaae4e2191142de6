"""`download`: the Stanford paragraphs (Krause et al., 2017), their splits and their Visual Genome photos."""

import csv
import io
import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

from PIL import Image
from tqdm.contrib.concurrent import thread_map

from paracap import limits
from paracap.atomic import exclusive, replacing
from paracap.bounds import Count, Limit, Natural, Positive, check_bounds
from paracap.data.readers.formats.paths import PathLike
from paracap.data.records import SPLITS
from paracap.errors import ParacapError
from paracap.fetching import FetchError, Unpack, fetch
from paracap.outputs import MISSING_PHOTOS

PARAGRAPHS = "paragraphs_v1.json"
IMAGES = "images"
MISSING = "missing.csv"

_PARAGRAPHS_HOME = "https://homes.cs.washington.edu/~ranjay/visualgenome/data/dataset"
_SPLITS_HOME = "https://cs.stanford.edu/people/ranjaykrishna/im2p"
_FAILURES_IN_A_ROW = 20  # Then the host is taken to be down, and the other photos are not tried.

_Save = Callable[[str, Path, Unpack], None]


class Missing(NamedTuple):
    """A photo that could not be fetched."""

    image_id: int
    url: str
    reason: str
    is_transient: bool  # whether another run may get it


@dataclass(frozen=True)
class Download:
    folder: Path
    photos: int  # in the folder by now, if they were asked for
    missing: list[Missing]


def download_stanford(
    out: PathLike,
    *,
    images: bool = False,
    mirror: str | None = None,
    workers: Annotated[Count, Limit(limits.WORKERS)] = 8,
    retries: Natural = 4,
    timeout: Positive = 30,
    progress: bool = True,
) -> Download:
    """Fetch whatever `out` still lacks, so a second call goes on where the first stopped.

    Args:
        out: The folder to fill.
        images: Also fetch the photos, from the addresses that the paragraphs give.
        mirror: An address under which `paragraphs_v1.json.zip` and the three split files lie.
        workers: How many photos are fetched at once.
        retries: How often a file is asked for again after a transient failure.
        timeout: Seconds to wait without receiving data.
        progress: Show progress on standard error.
    """
    check_bounds(download_stanford, locals())

    def save(url: str, path: Path, unpack: Unpack) -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise FetchError(url, "not an http or https address", is_transient=False)
        contents = fetch(url, unpack, timeout=timeout, retries=retries)
        with replacing(path) as file:  # So a file that exists is complete.
            file.write(contents)

    folder = Path(out).expanduser()
    with exclusive(folder / ".lock", f"another download is filling {folder}; wait for it"):
        _fetch_texts(folder, mirror and mirror.rstrip("/"), save)
        if not images:
            return Download(folder, 0, [])
        MISSING_PHOTOS.check(folder / MISSING)
        urls = _photo_addresses(folder / PARAGRAPHS)
        missing = _fetch_photos(urls, folder / IMAGES, save, workers, progress)
        _list_missing(missing, folder / MISSING)
        return Download(folder, len(urls) - len(missing), missing)


def _fetch_texts(folder: Path, mirror: str | None, save: _Save) -> None:
    for name in (PARAGRAPHS, *(f"{split}_split.json" for split in SPLITS)):
        if (folder / name).exists():
            continue
        try:
            if name == PARAGRAPHS:
                save(f"{mirror or _PARAGRAPHS_HOME}/{name}.zip", folder / name, _unzipped_paragraphs)
            else:
                save(f"{mirror or _SPLITS_HOME}/{name}", folder / name, _json_list)
        except FetchError as error:
            raise ParacapError(f"{error}; try again, name a --mirror, or put {name} into {folder}") from error


def _photo_addresses(paragraphs: Path) -> dict[int, str]:
    """Ids must be numbers, since they become file names."""
    try:
        return {int(row["image_id"]): str(row["url"]) for row in json.loads(paragraphs.read_bytes())}
    except (KeyError, TypeError, ValueError) as error:
        raise ParacapError(
            f"{paragraphs} is not a list with a numeric image_id and a url for each paragraph ({error}); "
            "remove it, and it is fetched again"
        ) from error


def _fetch_photos(
    urls: Mapping[int, str], folder: Path, save: _Save, workers: int, progress: bool
) -> list[Missing]:
    lacking = [image_id for image_id in urls if not (folder / f"{image_id}.jpg").exists()]
    failures = 0  # in a row

    def fetch_photo(image_id: int) -> Missing | None:
        nonlocal failures
        if failures >= _FAILURES_IN_A_ROW:
            return Missing(image_id, urls[image_id], "given up after many others had failed", True)
        try:
            save(urls[image_id], folder / f"{image_id}.jpg", _whole_photo)
        except FetchError as error:
            failures += error.is_transient
            return Missing(image_id, urls[image_id], error.reason, error.is_transient)
        failures = 0
        return None

    results = thread_map(fetch_photo, lacking, max_workers=workers, desc="Photos", disable=not progress)
    return list(filter(None, results))


def _list_missing(missing: list[Missing], path: Path) -> None:
    if not missing:
        path.unlink(missing_ok=True)
        return
    table = io.StringIO()
    csv.writer(table).writerows([("image_id", "url", "reason"), *(photo[:3] for photo in missing)])
    with MISSING_PHOTOS.writing(path) as file:
        file.write(table.getvalue().encode(errors="backslashreplace"))


def _unzipped_paragraphs(answer: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(answer)) as archive:
            members = {Path(name).name: name for name in archive.namelist()}
            return _json_list(archive.read(members[PARAGRAPHS]))
    except (KeyError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"the answer is no zip with {PARAGRAPHS} in it") from error


def _json_list(answer: bytes) -> bytes:
    with suppress(ValueError):
        if isinstance(json.loads(answer), list):
            return answer
    raise ValueError("the answer is no JSON list")


def _whole_photo(answer: bytes) -> bytes:
    try:
        with Image.open(io.BytesIO(answer), formats=["JPEG", "PNG", "GIF", "WEBP"]) as photo:
            photo.load()
    except Exception as error:  # Pillow's decoders raise many kinds for a damaged file.
        raise ValueError("the answer is no whole photo") from error
    return answer
