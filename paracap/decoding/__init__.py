"""Ways of writing a paragraph with any architecture. The settings alone need no torch."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
