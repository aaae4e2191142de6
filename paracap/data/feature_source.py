"""Where features came from: the `feature_source` that travels from a store into its checkpoints."""

from collections.abc import Mapping
from typing import Any

Source = Mapping[str, Any]

FILES = "files"
PHOTOS = "photos"


def is_from_photos(source: Source) -> bool:
    return source.get("kind") == PHOTOS


def are_alike(one: Source, other: Source) -> bool:
    """Whether both are one extractor's, under any name; or both imported, where there is no telling."""
    if not (is_from_photos(one) and is_from_photos(other)):
        return is_from_photos(one) == is_from_photos(other)
    return all(one.get(key) == other.get(key) for key in ("weights", "regions", "preprocessing", "uncropped"))


def is_cropped(source: Source) -> bool:
    """Whether visual tokens are of the centre square, if that is what the model's own processor takes."""
    return not (source.get("uncropped") or source.get("patches"))


def as_stored(source: Source, float16: bool) -> dict[str, Any]:
    """Photos that are captioned later must be rounded as the stored ones were."""
    return {**source, "float16": True} if float16 and is_from_photos(source) else dict(source)


def describe_source(source: Source) -> str:
    """A few words for a message."""
    if is_from_photos(source):
        side = source["preprocessing"]["side"]
        form = (
            f"patches of up to {side} px"
            if source.get("patches")
            else f"{source['regions']} regions, {side} px"
        )
        form += ", uncropped" * source.get("uncropped", False)
        return f"{source['extractor']} ({form}, weights {source['weights'][:8]})"
    if source.get("kind") == FILES:
        return f"imported files ({', '.join(source['names'])})".removesuffix(" ()")
    return str(dict(source)) if source else "an unknown source"
