"""Photos to regions. torch, transformers, timm and torchvision load only once an extractor is opened."""

from lazy_loader import attach_stub

DEFAULT_EXTRACTOR = "google/siglip-base-patch16-224"  # docs/results/pretrained.md compares another.
DEFAULT_REGIONS = 36
DEFAULT_ENCODER = "google/siglip-base-patch16-224"  # for image-text scores

# The names are in __init__.pyi, and each is imported when it is first used.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
