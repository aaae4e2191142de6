"""The one reader of users' paragraphs, references and predictions."""

from paracap.data.readers.annotations.entries import Annotation
from paracap.data.readers.annotations.reading import parse_annotations, read_annotations, texts_by_id

__all__ = ["Annotation", "parse_annotations", "read_annotations", "texts_by_id"]
