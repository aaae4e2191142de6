"""From a sentence to the models' words, and back to text."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from paracap.text.tokenizer import tokenize

_BRACKET = re.compile(r"-[lr][rsc]b-")
_CLITICS = frozenset({"'s", "'m", "'d", "'re", "'ve", "'ll", "n't"})
# Single words that the Treebank convention cuts in two.
_HALVES = frozenset(
    {("can", "not"), ("gon", "na"), ("wan", "na"), ("got", "ta"), ("lem", "me"), ("gim", "me")}
)


def split_words(sentence: str) -> list[str]:
    """The scorer's tokens, less brackets and bare symbols, so a reward over word ids equals the score."""
    return [token for token in tokenize(sentence) if _is_word(token)]


def flatten_words(sentences: Iterable[Sequence[str]]) -> list[str]:
    """A paragraph as the scorers see it: its words alone."""
    return list(chain.from_iterable(sentences))


def write_sentence(words: Sequence[str]) -> str:
    """Detokenize: text with a capital and a full stop, which `split_words` turns into the same words."""
    pieces: list[str] = []
    for previous, word in zip(["", *words], words, strict=False):
        if (word in _CLITICS or (previous, word) in _HALVES) and _can_join(pieces, word):
            pieces[-1] += word
        else:
            pieces.append("I" if word == "i" else word)
    if not pieces:
        return ""
    text = " ".join(pieces)
    capital = text[0].upper()
    if capital.lower() == text[0]:
        text = capital + text[1:]
    if text.endswith("."):
        return text
    # A word such as "st" would take the stop for its own, and become another word.
    return f"{text}." if split_words(f"{text}.") == split_words(text) else f"{text} ."


def _is_word(token: str) -> bool:
    return token.isalnum() or (any(letter.isalnum() for letter in token) and not _BRACKET.fullmatch(token))


def _can_join(pieces: list[str], word: str) -> bool:
    """A model may put a clitic after any word; join the two only where they come apart again."""
    return bool(pieces) and split_words(pieces[-1] + word) == [*split_words(pieces[-1]), word]
