"""The version, apart from the package's exports, so that any module can read it."""

__version__ = "0.1.0"
