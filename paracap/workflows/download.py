"""`download`: the Stanford paragraphs (Krause et al., 2017), their splits and their Visual Genome photos."""

import csv
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from PIL import Image

from paracap import limits
from paracap.data.readers.formats.paths import PathLike
from paracap.data.records import SPLITS
from paracap.errors import ParacapError, require, require_at_most
from paracap.fetching import Fetcher, FetchError, Unpack
from paracap.outputs import MISSING_PHOTOS
from paracap.progress import progress_bar

PARAGRAPHS = "paragraphs_v1.json"
IMAGES = "images"
MISSING = "missing.csv"

_PARAGRAPHS_HOME = "https://homes.cs.washington.edu/~ranjay/visualgenome/data/dataset"
_SPLITS_HOME = "https://cs.stanford.edu/people/ranjaykrishna/im2p"
_FAILURES_IN_A_ROW = 20  # Then the host is taken to be down, and the other photos are not tried.


class Missing(NamedTuple):
    """A photo that could not be had."""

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
    workers: int = 8,
    fetcher: Fetcher | None = None,
    progress: bool = True,
) -> Download:
    """Fetch whatever `out` still lacks, so a second call goes on where the first stopped.

    Args:
        out: The folder to fill.
        images: Also fetch the photos, from the addresses that the paragraphs give.
        mirror: An address under which `paragraphs_v1.json.zip` and the three split files lie.
        workers: How many photos are fetched at once.
        fetcher: The retries and the time-out.
        progress: Show progress on standard error.
    """
    fetcher = fetcher or Fetcher()
    require("at least 1", workers=workers)
    require_at_most(limits.WORKERS, workers=workers)
    require("at least 0", retries=fetcher.retries)
    require("above 0", timeout=fetcher.timeout)
    folder = Path(out).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ParacapError(f"{folder} cannot be made ({error.strerror}); choose another --out") from error
    try:
        with FileLock(folder / ".lock", timeout=0):
            _fetch_texts(folder, mirror and mirror.rstrip("/"), fetcher)
            if not images:
                return Download(folder, 0, [])
            MISSING_PHOTOS.check(folder / MISSING)
            urls = _photo_addresses(folder / PARAGRAPHS)
            missing = _fetch_photos(urls, folder / IMAGES, fetcher, workers, progress)
            _list_missing(missing, folder / MISSING)
            return Download(folder, len(urls) - len(missing), missing)
    except Timeout:
        raise ParacapError(f"another download is filling {folder}; wait for it") from None


def _fetch_texts(folder: Path, mirror: str | None, fetcher: Fetcher) -> None:
    files: list[tuple[str, str, Unpack]] = [
        (PARAGRAPHS, f"{mirror or _PARAGRAPHS_HOME}/{PARAGRAPHS}.zip", _unzipped_paragraphs)
    ]
    for name in (f"{split}_split.json" for split in SPLITS):
        files.append((name, f"{mirror or _SPLITS_HOME}/{name}", _json_list))
    for name, url, unpack in files:
        try:
            fetcher.save(url, folder / name, unpack)
        except FetchError as error:
            raise ParacapError(
                f"{error}; try again, name a --mirror, or put {name} into {folder} yourself"
            ) from error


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
    urls: Mapping[int, str], folder: Path, fetcher: Fetcher, workers: int, progress: bool
) -> list[Missing]:
    paths = {image_id: folder / f"{image_id}.jpg" for image_id in urls}
    lacking = [image_id for image_id, path in paths.items() if not path.exists()]
    failures: dict[int, FetchError] = {}
    pool, in_a_row = ThreadPoolExecutor(workers), 0
    try:
        jobs = {pool.submit(fetcher.save, urls[one], paths[one], _whole_photo): one for one in lacking}
        with progress_bar("Photos", len(urls), done=len(urls) - len(lacking), shown=progress) as advance:
            for job in as_completed(jobs):
                try:
                    job.result()
                    in_a_row = 0
                except FetchError as error:
                    failures[jobs[job]] = error
                    in_a_row += error.is_transient
                advance()
                if in_a_row == _FAILURES_IN_A_ROW:
                    break
    finally:
        pool.shutdown(cancel_futures=True)
    return [
        Missing(one, urls[one], failures[one].reason, failures[one].is_transient)
        if one in failures
        else Missing(one, urls[one], "given up after many others had failed", is_transient=True)
        for one in lacking
        if not paths[one].exists()
    ]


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
    try:
        if isinstance(json.loads(answer), list):
            return answer
    except ValueError:
        pass
    raise ValueError("the answer is no JSON list")


def _whole_photo(answer: bytes) -> bytes:
    try:
        with Image.open(io.BytesIO(answer), formats=["JPEG", "PNG", "GIF", "WEBP"]) as photo:
            photo.load()
    except Exception as error:  # Pillow's decoders raise many kinds for a damaged file.
        raise ValueError("the answer is no whole photo") from error
    return answer
