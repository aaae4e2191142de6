"""Photos as people have them, made upright and RGB."""

import base64
import io
import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from paracap.data.readers.formats.paths import PathLike, walk
from paracap.data.readers.ids import PHOTO_ENDINGS
from paracap.errors import ParacapError, located
from paracap.text.display import counted, listed, printable
from paracap.vision.formats import check_size, decoded, is_raw

Photo = PathLike | Image.Image | np.ndarray
MAX_SIDE = 1024  # of a photo that a vision-language model is given, or that a caption keeps

_CHANNEL_COUNTS = (1, 3, 4)
_TEXT_ENDINGS = (".txt", ".caption", ".json", ".jsonl", ".csv", ".tsv", ".md", ".xmp")
# By EXIF orientation. `ImageOps.exif_transpose` writes all tags again, and fails on an odd one.
_TURNS = {2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE", 6: "ROTATE_270"}
_TURNS |= {7: "TRANSVERSE", 8: "ROTATE_90"}

log = logging.getLogger(__name__)


class NamedPhoto(NamedTuple):
    name: str  # its path below the folder that was searched
    path: Path


def is_photo_file(path: Path) -> bool:
    """Whether the name is that of a photo."""
    return path.suffix.lower() in PHOTO_ENDINGS


def photos_in(path: Path, name_others: bool = False) -> list[NamedPhoto]:
    """The photos at any depth of a folder, or else the file itself."""
    if not path.is_dir():
        return [NamedPhoto(path.as_posix(), path)]
    files = list(walk(path))
    developed = {file.with_suffix("") for file in files if is_photo_file(file) and not is_raw(file)}
    photos, others = [], []
    for file in files:
        if is_photo_file(file) and not (is_raw(file) and file.with_suffix("") in developed):
            photos.append(NamedPhoto(file.relative_to(path).as_posix(), file))
        elif file.suffix.lower() not in _TEXT_ENDINGS:
            others.append(file.relative_to(path).as_posix())
    if others and name_others:
        count = counted(len(others), "file")
        log.warning("Skipped %s: no photo, or the raw file of another (%s).", count, listed(others))
    return photos


def open_photo(photo: Photo) -> Image.Image:
    """The photo as a viewer shows it: turned by its EXIF tag, in 8-bit RGB, and over white where it is clear.

    An array is [H, W], [H, W, C] or [C, H, W] with 1, 3 or 4 channels: uint8, uint16, or floats from 0 to 1.
    """
    if isinstance(photo, np.ndarray):
        return _as_rgb(_from_array(photo))
    with located(name_of(photo)):
        try:
            if isinstance(photo, Image.Image):
                return _as_shown(photo)
            return _as_shown(decoded(Path(photo).expanduser()))
        except ParacapError:
            raise
        except UnidentifiedImageError:
            raise ParacapError("this is no photo of a known format; save it as JPEG, PNG or WebP") from None
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            raise ParacapError(f"it cannot be opened ({error.strerror}); check the path") from None
        except Exception as error:  # Pillow's decoders raise many kinds for a damaged file.
            raise ParacapError(f"the photo is damaged ({printable(error)}); copy it again") from error


def name_of(photo: Photo) -> str:
    """For a message."""
    is_open = isinstance(photo, Image.Image | np.ndarray)
    return printable((getattr(photo, "filename", "") or "the photo") if is_open else photo)


def photo_uri(photo: Image.Image, quality: int = 75) -> str:
    """Its pixels alone. As JPEG, unless it is a drawing in a few colours, whose edges JPEG would smear."""
    kind, packed = "png" if photo.getcolors(64) else "jpeg", io.BytesIO()
    Image.fromarray(np.asarray(photo)).save(packed, kind, quality=quality)
    return data_uri(packed.getvalue(), kind)


def data_uri(picture: bytes, kind: str) -> str:
    """An `src` that holds the picture itself."""
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"


def fitted_size(width: int, height: int, side: int) -> tuple[int, int]:
    """The same shape, with `side` as its longer side."""
    scale = side / max(width, height)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def shrunk(photo: Image.Image, side: int) -> Image.Image:
    """The photo, with neither side over `side`."""
    return photo if max(photo.size) <= side else photo.resize(fitted_size(*photo.size, side))


def _as_shown(image: Image.Image) -> Image.Image:
    check_size(*image.size)
    image.load()  # which turns a TIFF
    turn, rgb = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1)), _as_rgb(image)
    upright = rgb.transpose(Image.Transpose[turn]) if turn else rgb.copy()
    upright.info = {}  # or it would be turned again
    return upright


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow's conversion would clip deep greys, not scale them.
        image = Image.fromarray(_as_bytes(np.asarray(image)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _from_array(pixels: np.ndarray) -> Image.Image:
    if pixels.ndim == 3 and pixels.shape[0] in _CHANNEL_COUNTS and pixels.shape[2] not in _CHANNEL_COUNTS:
        pixels = pixels.transpose(1, 2, 0)  # from PyTorch's order
    if not (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in _CHANNEL_COUNTS)):
        raise ParacapError(
            f"an array of shape {pixels.shape} is no photo; give height × width × 1, 3 or 4 channels"
        )
    check_size(pixels.shape[1], pixels.shape[0])
    return Image.fromarray(_as_bytes(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels))


def _as_bytes(values: np.ndarray) -> np.ndarray:
    """Values of any depth as uint8. Where the type does not tell what white is, the largest value does."""
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind not in "biuf" or not (values.min() >= 0 and values.max() <= 65535):
        raise ParacapError(
            "the pixels are not numbers from 0 to 1, 255 or 65535; give them before any normalisation"
        )
    if values.dtype.kind in "bf" and values.max() < 2:  # Resizing may overshoot 1 a little.
        white = 1
    elif values.dtype.kind == "f" and values.max() < 2 * 255:
        white = 255
    else:  # Scanners and medical devices keep 10, 12 or 14 bits in 16.
        white = next(2**bits - 1 for bits in (8, 10, 12, 14, 16) if values.max() < 2**bits)
    return (values.astype(np.float32) * (255 / white)).round().clip(max=255).astype(np.uint8)
