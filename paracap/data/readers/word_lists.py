"""A vocabulary from a list of words."""

import logging
import re
import unicodedata

from paracap.data.readers.formats.json_files import read_json
from paracap.data.readers.formats.paths import PathLike, existing
from paracap.data.readers.formats.text_files import Contents, read_contents
from paracap.errors import ParacapError
from paracap.text.display import counted, listed, quoted
from paracap.text.vocabulary import Vocabulary
from paracap.text.word_rules import PTB, WordRules

_SECOND_CELL = re.compile(r'[\s,;|]"?\w')
_SPECIAL_TOKEN = re.compile(r"<.*>|\[.*\]|# ")

log = logging.getLogger(__name__)


def read_vocabulary(path: PathLike, encoding: str | None = None, rules: WordRules = PTB) -> Vocabulary:
    """The words of a list in text or JSON, in their order."""
    contents = read_contents(existing(path), encoding)
    entries = _from_json(contents) if contents.is_json else _from_text(contents)
    words = {entry: _as_word(entry, rules) for entry in map(str.strip, entries) if entry}
    if not any(words.values()):
        raise ParacapError(f"{contents.name} holds no words; write one on each line")
    if others := [entry for entry, word in words.items() if word is None]:
        log.warning(
            "%s: skipped %s that no sentence can hold as one word: %s.",
            *(contents.name, counted(len(others), "item"), listed(others)),
        )
    return Vocabulary(list(dict.fromkeys(filter(None, words.values()))))


def _as_word(entry: str, rules: WordRules) -> str | None:
    """None for a phrase, for punctuation, and for another program's special token such as `<pad>`."""
    if entry == "UNK" or _SPECIAL_TOKEN.match(entry):
        return None
    words = rules.words(unicodedata.normalize("NFC", entry))
    return words[0] if len(words) == 1 else None


def _from_text(contents: Contents) -> list[str]:
    lines = [line.strip() for line in contents.text.split("\n") if line.strip()]
    if len(lines) == 1:
        return re.split(r"[\t,;|]", lines[0])
    rows = list(filter(_SECOND_CELL.search, lines))
    if len(rows) > len(lines) / 2:
        raise ParacapError(f"{contents.name} is a table ({listed(rows, 2)}); write one word on each line")
    return lines


def _from_json(contents: Contents) -> list[str]:
    words = read_json(contents)
    if not isinstance(words, list):
        raise ParacapError(f"{contents.name} holds {quoted(words)}; it should be a list of words")
    for number, word in enumerate(words, start=1):
        if isinstance(word, bool) or not isinstance(word, str | int):
            raise ParacapError(
                f"{contents.name}, entry {number}: {quoted(word)} is not a word; give a list of strings"
            )
    return list(map(str, words))
