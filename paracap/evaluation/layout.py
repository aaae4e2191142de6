"""Reading predictions and references, which a table of results often holds side by side."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paracap.data.readers.annotations import Annotation, parse_annotations, read_annotations
from paracap.data.readers.annotations.columns import plain_name
from paracap.data.readers.formats.paths import PathLike
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.text.display import printable, quoted

Texts = PathLike | Store | Mapping[Any, Any] | Iterable[Any]
"""A file or folder, a store, or the lists and dicts that a JSON file would hold."""

_PLURAL = re.compile(r".*(?:caption|ref|reference|gt|truth|text|description|answer|label|target)s")


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How to read files whose layout cannot be detected.

    Args:
        id_column: The predictions' column of image ids, where it cannot be detected.
        text_column: The predictions' column of text.
        reference_id_column: The references' column of image ids.
        reference_text_column: The references' column of text.
        reference_separator: What stands between the references in one cell, such as `|`, `newline` or `none`.
        encoding: The files' encoding, such as cp1252.
    """

    id_column: str | None = None
    text_column: str | None = None
    reference_id_column: str | None = None
    reference_text_column: str | None = None
    reference_separator: str | None = None
    encoding: str | None = None

    def read_predictions(self, source: Texts, name: str, by_row: bool = False) -> list[Annotation]:
        if store := as_store(source):
            texts = {image: store.texts(image)[0] for ids in store.splits.values() for image in ids}
            return parse_annotations(texts, name, role="predictions", allow_empty=True)
        columns = {"id_column": self.id_column, "text_column": self.text_column}
        return self._read(source, name, role="predictions", allow_empty=True, by_row=by_row, **columns)

    def read_references(self, source: Texts, name: str, by_row: bool = False) -> list[Annotation]:
        columns = {"id_column": self.reference_id_column, "text_column": self.reference_text_column}
        try:
            rows = self._read(source, name, role="references", by_row=by_row, **columns)
        except ParacapError as error:
            # The reader names the flags that here belong to the predictions.
            raise ParacapError(re.sub("--(id|text)-column", r"--reference-\1-column", str(error))) from None
        separator = self.reference_separator or _separator_of(rows)
        if separator == "none":
            return rows
        separator = "\n" if separator in ("newline", r"\n") else separator
        parts = ([part.strip() for part in row.text.split(separator) if part.strip()] for row in rows)
        return [
            row._replace(text=text)
            for row, own in zip(rows, parts, strict=True)
            for text in own or [row.text]
        ]

    def _read(self, source: Texts, name: str, **options: Any) -> list[Annotation]:
        if isinstance(source, str | os.PathLike):
            return read_annotations(source, encoding=self.encoding, **options)
        return parse_annotations(source, name, **options)


def _separator_of(rows: Sequence[Annotation]) -> str:
    """Of references that are joined in a cell. One text may hold any of these too: Hindi ends in a bar."""
    if len({row.id for row in rows}) < len(rows):  # they are listed one by one
        return "none"
    is_plural = _PLURAL.fullmatch(plain_name(rows[0].text_column))
    for name, sign in {"|": "|", ";": ";", "newline": "\n"}.items():
        joined = [row for row in rows if sign in row.text.strip("|; \n")]
        if sign == "|" and is_plural and 2 * len(joined) > len(rows):
            return name
        if len(joined) > len(rows) / 10 and (is_plural or sign == "|"):
            raise ParacapError(
                f"{joined[0].place}: {quoted(joined[0].text)} may be several references; pass "
                f"--reference-separator '{name}' to split the texts there, or none to keep them whole"
            )
    return "none"


def is_same(one: Texts, other: Texts) -> bool:
    paths = [
        Path(path).expanduser().resolve() for path in (one, other) if isinstance(path, str | os.PathLike)
    ]
    return one is other or (len(paths) == 2 and paths[0] == paths[1])


def name_of(source: Texts, otherwise: str) -> str:
    """A source's path for messages, or `otherwise` if it has none."""
    path = source.path if isinstance(source, Store) else source
    return printable(os.fspath(path)) if isinstance(path, str | os.PathLike) else otherwise


def as_store(source: Texts) -> Store | None:
    if isinstance(source, str | os.PathLike) and Store.is_store(source):
        return Store(source)
    return source if isinstance(source, Store) else None
