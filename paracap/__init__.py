"""Describe an image in a coherent paragraph."""

from lazy_loader import attach_stub

from paracap.errors import ParacapError as ParacapError
from paracap.version import __version__ as __version__

# The names are in __init__.pyi, and each is imported when it is first used.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
