"""Pictures of what a model wrote and how it scored. Each plot is a matplotlib figure."""

from lazy_loader import attach_stub

GALLERY_IMAGES = 200  # a report's default: about 10 MB with photos

# The names are in __init__.pyi, and each is imported when it is first used.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
