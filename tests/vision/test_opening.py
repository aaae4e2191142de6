import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, TiffImagePlugin

from paracap import ParacapError
from paracap.vision.photos import open_photo, photos_in
from tests.vision.samples import photo

COLOUR = photo()
GREY = COLOUR.convert("L")
DEEP_GREY = Image.fromarray(np.asarray(GREY).astype(np.uint16) * 257)
PIXELS = np.asarray(COLOUR)


def distance(image, expected):
    assert (image.mode, image.size) == ("RGB", expected.size)
    return np.abs(np.asarray(image, float) - np.asarray(expected.convert("RGB"))).mean()


def png_header(width, height):
    """A PNG that announces a size and holds no pixels."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    head = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(head) + chunk(b"IDAT")


@pytest.mark.parametrize(
    ("name", "saved", "expected", "tolerance"),
    [
        ("plain.JPG", COLOUR, COLOUR, 5),
        ("grey.jpg", GREY, GREY, 2),
        ("cmyk.jpg", COLOUR.convert("CMYK"), COLOUR, 3),
        ("cmyk.tif", COLOUR.convert("CMYK"), COLOUR, 0),
        ("lossy.webp", COLOUR, COLOUR, 5),
        ("opaque.png", COLOUR.convert("RGBA"), COLOUR, 0),
        ("grey-alpha.png", GREY.convert("LA"), GREY, 0),
        ("palette.png", COLOUR.quantize(), COLOUR.quantize(), 0),
        ("palette.gif", COLOUR.quantize(), COLOUR.quantize(), 0),
        ("bits.png", GREY.convert("1"), GREY.convert("1"), 0),
        ("deep.png", DEEP_GREY, GREY, 0),
        ("deep.tif", DEEP_GREY, GREY, 0),
        ("deep.pgm", DEEP_GREY.convert("I"), GREY, 0),
        ("float.tif", Image.fromarray(np.asarray(GREY, np.float32) / 255), GREY, 0),
    ],
)
def test_a_photo_looks_the_same_however_it_is_saved(tmp_path, name, saved, expected, tolerance):
    saved.save(tmp_path / name)
    assert distance(open_photo(tmp_path / name), expected) <= tolerance


@pytest.mark.parametrize("name", ["turned.jpg", "turned.webp", "turned.tif"])
@pytest.mark.parametrize(
    ("tag", "stored"), [(2, "FLIP_LEFT_RIGHT"), (3, "ROTATE_180"), (6, "ROTATE_90"), (8, "ROTATE_270")]
)
def test_exif_turns_a_photo_upright(tmp_path, name, tag, stored):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = tag
    COLOUR.transpose(Image.Transpose[stored]).save(tmp_path / name, exif=exif)
    assert distance(open_photo(tmp_path / name), COLOUR) < 5
    with Image.open(tmp_path / name) as opened:
        assert distance(open_photo(opened), open_photo(tmp_path / name)) == 0


@pytest.mark.parametrize(("mode", "options"), [("RGBA", {}), ("LA", {}), ("P", {"transparency": 0})])
def test_what_is_clear_is_white(tmp_path, mode, options):
    Image.new(mode, (4, 4), 0).save(tmp_path / "clear.png", **options)
    assert open_photo(tmp_path / "clear.png").getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (PIXELS, COLOUR),
        (PIXELS / 255, COLOUR),
        (PIXELS.astype(np.float32), COLOUR),
        (PIXELS.astype(np.int64), COLOUR),
        (PIXELS.astype(np.uint16) * 257, COLOUR),
        (PIXELS.transpose(2, 0, 1), COLOUR),
        (np.asarray(COLOUR.convert("RGBA")), COLOUR),
        (np.asarray(GREY), GREY),
        (np.asarray(GREY)[..., None], GREY),
    ],
)
def test_arrays(array, expected):
    assert distance(open_photo(array), expected) == 0


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (PIXELS / 128 - 1, "before any normalisation"),
        (PIXELS * np.nan, "not numbers"),
        (np.zeros((7, 7, 64)), "is no photo"),
        (np.zeros((0, 5, 3)), "is empty"),
    ],
)
def test_arrays_that_are_no_photos(array, cause):
    with pytest.raises(ParacapError, match=cause):
        open_photo(array)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "no photo of a known format"),
        (b"<html>Not found</html>", "no photo of a known format"),
        (png_header(16_000, 16_000), "over the limit of 250,000,000 pixels"),
        (png_header(10**6, 10**6), "over the limit of 250,000,000 pixels"),
        (png_header(16_320, 12_240), "damaged"),  # A phone's largest is within the limit.
        (None, "cannot be opened"),
    ],
)
def test_an_unreadable_photo_is_named_with_its_cause(tmp_path, contents, cause):
    pillows_limit = Image.MAX_IMAGE_PIXELS
    if contents is not None:
        (tmp_path / "bad.png").write_bytes(contents)
    with pytest.raises(ParacapError, match=rf"bad\.png: .*{cause}"):
        open_photo(tmp_path / "bad.png")
    assert pillows_limit == Image.MAX_IMAGE_PIXELS


def test_a_cut_off_jpeg_is_not_filled_in(tmp_path):
    photo(size=(200, 200)).save(file := tmp_path / "cut.jpg")
    file.write_bytes(file.read_bytes()[:-500])
    with pytest.raises(ParacapError, match="damaged"):
        open_photo(file)


def test_folders_are_searched_to_any_depth_for_photos_alone(tmp_path):
    for name in ("b/c/2.WebP", "a.JPEG", "._a.JPEG", "notes.txt", "Thumbs.db", "__MACOSX/a.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [found.name for found in photos_in(tmp_path)] == ["a.JPEG", "b/c/2.WebP"]


SMOOTH = Image.merge("RGB", [Image.linear_gradient("L").rotate(turn) for turn in (0, 90, 180)]).resize(
    (96, 64)
)


@pytest.mark.parametrize(
    ("name", "kind"), [("a.HEIC", "HEIF"), ("a.HIF", "HEIF"), ("a.jp2", "JPEG2000"), ("a.jpe", "JPEG")]
)
def test_a_phones_or_cameras_format_is_found_and_read(name, kind, tmp_path):
    pillow_heif.register_heif_opener()
    SMOOTH.save(tmp_path / name, kind)
    ((_, path),) = photos_in(tmp_path)
    assert distance(open_photo(path), SMOOTH) < 4


def test_a_raw_file_is_developed(tmp_path):
    mosaic = np.tile(np.uint16([[40000, 4000], [4000, 4000]]), (32, 48))  # red, under a Bayer filter
    mosaic[32:] = mosaic[32:][::-1, ::-1]  # and blue
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    for tag, kind, value in [
        (50706, 1, b"\1\4\0\0"),
        (33421, 3, (2, 2)),
        (33422, 1, b"\0\1\1\2"),
        (50708, 2, "Camera"),
    ]:
        tags.tagtype[tag], tags[tag] = kind, value
    Image.fromarray(mosaic).save(packed := io.BytesIO(), "TIFF", tiffinfo=tags)
    grey, filtered = (struct.pack("<HHIH", 262, 3, 1, meaning) for meaning in (1, 32803))
    (tmp_path / "a.dng").write_bytes(packed.getvalue().replace(grey, filtered))
    image = open_photo(tmp_path / "a.dng")
    top, bottom = (half.mean((0, 1)) for half in np.split(np.asarray(image), 2))
    assert (image.size, top[0] > 2 * bottom[0], bottom[2] > 2 * top[2]) == ((96, 64), True, True)


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_fewer_bits_in_a_16_bit_file_are_not_black(bits, tmp_path):
    grey = SMOOTH.getchannel("R")
    Image.fromarray((np.asarray(grey) / 255 * (2**bits - 1)).astype(np.uint16)).save(tmp_path / "scan.tif")
    assert distance(open_photo(tmp_path / "scan.tif"), grey.convert("RGB")) < 1


def test_large_or_odd_metadata_does_not_spoil_a_photo(tmp_path):
    SMOOTH.save(tmp_path / "a.png", icc_profile=bytes(3 * 2**20))
    assert distance(open_photo(tmp_path / "a.png"), SMOOTH) == 0
    # Turned by a quarter, with a resolution that is text.
    tags = struct.pack("<HHHIHHHHI4sI", 2, 274, 3, 1, 6, 0, 282, 2, 3, b"72", 0)
    SMOOTH.transpose(Image.Transpose.ROTATE_90).save(
        tmp_path / "b.jpg", exif=b"Exif\0\0II*\0\x08\0\0\0" + tags
    )
    assert distance(open_photo(open_photo(tmp_path / "b.jpg")), SMOOTH) < 4


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_last_bytes_but_not_its_picture(progressive, tmp_path):
    SMOOTH.resize((320, 240)).save(file := tmp_path / "a.jpg", progressive=progressive)
    whole, data = open_photo(file), file.read_bytes()
    for lacking in (2, 7):
        file.write_bytes(data[:-lacking])
        assert distance(open_photo(file), whole) < 1
    file.write_bytes(data[: len(data) * 2 // 3])
    with pytest.raises(ParacapError, match="damaged"):
        open_photo(file)
