"""The key of a rating study: who wrote the paragraph in each row of its sheets."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from paracap.data.readers.formats.paths import PathLike, existing
from paracap.data.readers.formats.text_files import read_contents
from paracap.errors import ParacapError

FORMAT = 1
HUMAN = "human"
"""The references' name among the sources."""

# A sheet's columns
ITEM, IMAGE, PARAGRAPH, ANSWER = "item", "image", "paragraph", "human_or_machine"


class Item(NamedTuple):
    """One row of one sheet."""

    sheet: int
    image_id: str
    source: str
    paragraph: str  # as the sheet shows it


@dataclass(frozen=True)
class Key:
    study: str  # a digest of all that went into the sheets
    sources: list[str]
    items: dict[str, Item]  # by the code in the sheet

    def write(self, path: Path) -> None:
        items = {code: item._asdict() for code, item in self.items.items()}
        saved = {"format": FORMAT, "study": self.study, "sources": self.sources, "items": items}
        path.write_bytes(json.dumps(saved, indent=1).encode())

    @classmethod
    def read(cls, path: PathLike) -> "Key":
        contents = read_contents(existing(path))
        try:
            saved = json.loads(contents.text)
            if saved["format"] > FORMAT:
                raise ParacapError(f"{contents.name} is a key from a newer paracap; upgrade paracap")
            items = {code: Item(**item) for code, item in saved["items"].items()}
            return cls(saved["study"], saved["sources"], items)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ParacapError(
                f"{contents.name} is no key; name the key.json that `paracap rating export` wrote"
            ) from None
