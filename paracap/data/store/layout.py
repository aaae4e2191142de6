"""The bytes of a store: raw arrays and JSON, never pickle. docs/reference/formats.md describes them."""

import json
import struct
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from paracap.data.records import ImageRegions, Paragraph

FORMAT = 2  # 1 has no checksums
DATA_FILE = "data.mdb"
MANIFEST_KEY = b"manifest"
# Apart from the manifest, which stays plain JSON so that every release can read its format.
MANIFEST_CHECKSUM_KEY = b"manifest.crc"
REGIONS_PREFIX = b"regions/"
TEXT_PREFIX = b"text/"
PHRASES_PREFIX = b"phrases/"

# Regions, feature size, width, height (0 when unknown), bytes per feature, has boxes, has scores.
_HEADER = struct.Struct("<IIIIH??")


def key(prefix: bytes, image_id: str) -> bytes:
    return prefix + image_id.encode(errors="surrogatepass")


def checksum(key: bytes, contents: bytes | memoryview) -> bytes:
    """It covers the key too, since a damaged key would give one image another's record."""
    return zlib.crc32(key, zlib.crc32(contents)).to_bytes(4, "little")


def verified(key: bytes, record: memoryview) -> memoryview:
    """A record's contents, without the checksum that ends it."""
    if checksum(key, record[:-4]) != record[-4:]:
        raise ValueError("its checksum is wrong")
    return record[:-4]


def pack_regions(regions: ImageRegions) -> bytes:
    """The header, then boxes and scores as float32, then features in the precision that they come in."""
    features, boxes, size, scores = regions
    header = _HEADER.pack(
        *features.shape, *(size or (0, 0)), features.itemsize, boxes is not None, scores is not None
    )
    extras = [array.astype("<f4").tobytes() for array in (boxes, scores) if array is not None]
    return b"".join([header, *extras, features.astype(f"<f{features.itemsize}", copy=False).tobytes()])


def unpack_regions(record: bytes | memoryview) -> ImageRegions:
    """Float32 copies, which outlive the transaction and may be written to."""
    count, dim, width, height, itemsize, has_boxes, has_scores = _HEADER.unpack_from(record)
    offset = _HEADER.size

    def take(values: int, dtype: str = "<f4") -> np.ndarray:
        nonlocal offset
        array = np.frombuffer(record, dtype, values, offset)
        offset += array.nbytes
        return array.astype(np.float32)

    boxes = take(count * 4).reshape(count, 4) if has_boxes else None
    scores = take(count) if has_scores else None
    features = take(count * dim, f"<f{itemsize}").reshape(count, dim)
    return ImageRegions(features, boxes, (width, height) if width else None, scores)


def region_shape(record: bytes | memoryview) -> tuple[int, int]:
    """Regions and feature size, without touching the features."""
    return _HEADER.unpack_from(record)[:2]


def pack_paragraphs(paragraphs: Sequence[Paragraph]) -> bytes:
    return pack_json([paragraph._asdict() for paragraph in paragraphs])


def unpack_paragraphs(record: bytes | memoryview) -> list[Paragraph]:
    return [Paragraph(**fields) for fields in json.loads(bytes(record))]


def pack_json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()
