"""Decoding a photo's file."""

import io
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, PngImagePlugin, UnidentifiedImageError

from paracap import limits
from paracap.data.readers.ids import RAW_ENDINGS
from paracap.errors import ParacapError

# Pillow knows others too, and hands some of them to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM", "HEIF", "JPEG2000", "JXL")
_EXTRA = "install paracap's photos extra: pip install '.[photos]' in its checkout"
_NEEDS = dict.fromkeys((".heic", ".heif", ".hif"), ("HEIF", _EXTRA))
_NEEDS[".jxl"] = ("JXL", "run `pip install pillow-jxl-plugin`")
_PILLOW_LIMIT = threading.Lock()
_JPEG_BLOCK = 16  # pixels


def is_raw(path: Path) -> bool:
    return path.suffix.lower() in RAW_ENDINGS


def check_size(width: int, height: int) -> None:
    if not 0 < width * height <= limits.PHOTO_PIXELS:
        raise ParacapError(
            f"a photo of {width:,} × {height:,} is empty or over the limit of {limits.PHOTO_PIXELS:,} "
            "pixels; resize it"
        )


def decoded(path: Path) -> Image.Image:
    """Its pixels and tags, as they are stored."""
    with path.open("rb") as file:
        if is_raw(path):
            return _developed(file)
        try:
            image = _read_header(file)
        except UnidentifiedImageError:
            kind, fix = _NEEDS.get(path.suffix.lower(), ("JPEG", ""))
            if kind in Image.OPEN:
                raise
            raise ParacapError(f"a library for {kind} is missing; {fix}") from None
        try:
            image.load()
        except OSError:
            if image.format not in ("JPEG", "MPO") or not (ended := _with_end_marker(path.read_bytes())):
                raise
            return ended
        return image


def _read_header(file: BinaryIO) -> Image.Image:
    # Pillow's own limit is below a 200-megapixel phone photo. Ours follows before any pixel is decoded.
    with _PILLOW_LIMIT:
        formats = _formats()
        theirs, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, limits.PIXELS
        try:
            image = Image.open(file, formats=formats)
        except Image.DecompressionBombError:
            raise ParacapError(f"it is over the limit of {limits.PHOTO_PIXELS:,} pixels; shrink it") from None
        finally:
            Image.MAX_IMAGE_PIXELS = theirs
    check_size(*image.size)
    return image


@cache
def _formats() -> list[str]:
    with suppress(ImportError):
        import pillow_heif

        pillow_heif.register_heif_opener()
    with suppress(ImportError):
        import pillow_jxl  # noqa: F401  # It registers itself.
    Image.init()
    # Editors write colour profiles and histories of over Pillow's 1 MB.
    PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, PngImagePlugin.MAX_TEXT_MEMORY)
    return [name for name in _FORMATS if name in Image.OPEN]


def _with_end_marker(data: bytes) -> Image.Image | None:
    """A JPEG that lacks only its last bytes, as some cameras write it. What is missing decodes as grey."""
    image = _read_header(io.BytesIO(data + b"\xff\xd9"))
    if image.info.get("progressive"):  # The usual script has ten scans, or six for grey.
        is_whole = data.count(b"\xff\xda") >= (6 if image.mode == "L" else 10)
    else:
        is_whole = not (np.asarray(image)[-_JPEG_BLOCK // 2 :] == 128).all()  # its last blocks have begun
    image.load()
    return image if is_whole else None


def _developed(file: BinaryIO) -> Image.Image:
    try:
        import rawpy
    except ImportError:
        raise ParacapError(f"a library for raw files is missing; {_EXTRA}") from None
    with rawpy.imread(file) as raw:
        check_size(raw.sizes.width, raw.sizes.height)
        return Image.fromarray(raw.postprocess(use_camera_wb=True))
