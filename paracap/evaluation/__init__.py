"""Judging predictions: `score`, `compare`, their tables, and blind ratings."""

from lazy_loader import attach_stub

# The names are in __init__.pyi, and each is imported when it is first used.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
