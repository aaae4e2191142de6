"""A vocabulary from a list of words."""

import logging
import unicodedata
from collections.abc import Mapping
from typing import Any

from paracap.data.readers.formats.json_files import looks_like_json, parse_json
from paracap.data.readers.formats.lists import list_rows
from paracap.data.readers.formats.paths import PathLike, existing
from paracap.data.readers.formats.tables import HEADER_ROWS, Row, is_blank
from paracap.data.readers.formats.text_files import decode, read_contents
from paracap.errors import ParacapError
from paracap.text.display import counted, listed, quoted
from paracap.text.vocabulary import Vocabulary
from paracap.text.words import split_words

_HEADINGS = ("word", "words", "token", "tokens", "vocabulary", "vocab")
_WRAPPERS = ("words", "vocabulary", "ix_to_word", "word_to_ix", "word2idx", "idx2word")

log = logging.getLogger(__name__)


def read_vocabulary(path: PathLike, encoding: str | None = None) -> Vocabulary:
    """The words of a file, in their order."""
    contents = read_contents(existing(path))
    text = None if contents.is_workbook else decode(contents, encoding)
    if text is not None and (contents.ending == ".json" or looks_like_json(text)):
        documents = [document for _, document in parse_json(text, contents.name)]
        entries = _from_json(documents[0] if len(documents) == 1 else documents, contents.name)
    else:
        entries = _from_rows(list_rows(contents, text, _is_heading))
    words = {entry: _as_word(entry) for entry in entries}
    if not any(words.values()):
        raise ParacapError(f"{contents.name} holds no words; write one on each line")
    if others := [entry for entry, word in words.items() if word is None]:
        log.warning(
            "%s: passed over %s that no sentence can hold as one word: %s.",
            *(contents.name, counted(len(others), "item"), listed(others)),
        )
    return Vocabulary(list(dict.fromkeys(filter(None, words.values()))))


def _as_word(entry: str) -> str | None:
    """None for a phrase, for punctuation, and for another program's special token such as `<pad>`."""
    if entry.startswith(("<", "[", "# ")) or entry == "UNK":
        return None
    words = split_words(unicodedata.normalize("NFC", entry))
    return words[0] if len(words) == 1 else None


def _is_heading(cell: object) -> bool:
    return str(cell).strip().lower() in _HEADINGS


def _from_json(document: Any, name: str) -> list[str]:
    if isinstance(document, Mapping):
        for key in _WRAPPERS:
            if isinstance(document.get(key), list | Mapping):
                return _from_json(document[key], name)
        is_word_to_id = all(isinstance(value, int) for value in document.values())
        document = list(document if is_word_to_id else document.values())
    if not isinstance(document, list):
        raise ParacapError(f"{name} holds {quoted(document)}; it should be a list of words")
    for number, word in enumerate(document, start=1):
        if isinstance(word, bool) or not isinstance(word, str | int):
            raise ParacapError(
                f"{name}, entry {number}: {quoted(word)} is not a word; give a list of strings"
            )
    return [str(word).strip() for word in document]


def _from_rows(rows: list[Row]) -> list[str]:
    """The column that is headed `word`, or else the first. In a bare list, "word" is only a word."""
    if len(rows) == 1:
        return [str(cell).strip() for cell in rows[0].cells if not is_blank(cell)]
    column = 0
    for position, row in enumerate(rows[:HEADER_ROWS]):
        is_table = len(row.cells) > 1 and not any(str(cell).strip().isdigit() for cell in row.cells)
        if is_table and any(map(_is_heading, row.cells)):
            column, rows = list(map(_is_heading, row.cells)).index(True), rows[position + 1 :]
            break
    cells = [
        str(row.cells[column]).strip()
        for row in rows
        if len(row.cells) > column and not is_blank(row.cells[column])
    ]
    counts = [cell.split() for cell in cells]
    is_counted = all(len(pair) == 2 and pair[1].isdigit() for pair in counts)  # "dog 312"
    return [pair[0] for pair in counts] if is_counted else cells
