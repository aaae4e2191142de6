"""Photos to regions. torch, transformers, timm and torchvision load only once an extractor is opened."""

from typing import TYPE_CHECKING

from paracap.lazy import lazy_exports

if TYPE_CHECKING:
    from paracap.vision.extractor import Extractor
    from paracap.vision.photos import open_photo
    from paracap.vision.source import PhotoFiles

DEFAULT_EXTRACTOR = "google/siglip-base-patch16-224"  # docs/photos.md has the measurements behind this.
DEFAULT_REGIONS = 36

__all__ = ["DEFAULT_EXTRACTOR", "DEFAULT_REGIONS", "Extractor", "PhotoFiles", "open_photo"]

__getattr__ = lazy_exports(
    __name__, {"Extractor": ".extractor", "PhotoFiles": ".source", "open_photo": ".photos"}
)
