"""The LMDB store: regions, paragraphs and tags by image id, and a manifest."""

from paracap.data.store.layout import FORMAT
from paracap.data.store.reader import Store

__all__ = ["FORMAT", "Store"]
