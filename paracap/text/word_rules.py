"""What counts as a word, for `prepare --words` and `score --tokenizer`."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

from paracap.errors import ParacapError
from paracap.text.display import quoted
from paracap.text.sentences import sentence_spans, split_sentences
from paracap.text.tokenizer import corpus_tokens, tokenize
from paracap.text.words import split_words, write_sentence


@dataclass(frozen=True)
class WordRules(ABC):
    """From text to sentences and words, and back. By default, text is kept as it is typed."""

    name: ClassVar[str]
    signature: ClassVar[str]  # in a score's signature
    separator: ClassVar[str] = " "  # between words, and between sentences

    @abstractmethod
    def tokens(self, text: str) -> list[str]:
        """What the scorers count."""

    def corpus_tokens(self, texts: Sequence[str]) -> list[list[str]]:
        """The tokens of whole paragraphs that are scored together."""
        return list(map(self.tokens, texts))

    def words(self, sentence: str) -> list[str]:
        """What a store holds, and rewards compare."""
        return self.tokens(sentence)

    def sentences(self, text: str) -> list[str]:
        return split_sentences(text)

    def write(self, words: Sequence[str]) -> str:
        """A sentence that `words` turns into the same words."""
        return self.separator.join(words)


class Treebank(WordRules):
    """The COCO toolkit's tokens: lower case, and no punctuation. `write` adds a capital and a stop."""

    name, signature = "ptb", "ptb-3.4.1"
    tokens = staticmethod(tokenize)
    corpus_tokens = staticmethod(corpus_tokens)
    words = staticmethod(split_words)
    write = staticmethod(write_sentence)


class Spaces(WordRules):
    """Whatever stands between white space."""

    name = signature = "spaces"

    def tokens(self, text: str) -> list[str]:
        return unicodedata.normalize("NFC", text).split()

    def sentences(self, text: str) -> list[str]:
        """None ends inside a word, as after the mark in "?pneumonia"."""
        cuts = [end for _, end in sentence_spans(text)[:-1] if text[end].isspace()]
        parts = (text[start:end].split() for start, end in pairwise([0, *cuts, len(text)]))
        return [" ".join(words) for words in parts if words]


class Characters(WordRules):
    """Every code point but white space."""

    name = signature = "characters"
    separator = ""

    def tokens(self, text: str) -> list[str]:
        return list("".join(unicodedata.normalize("NFC", text).split()))

    def sentences(self, text: str) -> list[str]:
        return split_sentences(text, keep_commas=True) or [text]


PTB = Treebank()
WORD_RULES = {rules.name: rules for rules in (PTB, Spaces(), Characters())}


def word_rules(name: str) -> WordRules:
    if name not in WORD_RULES:
        raise ParacapError(f"{quoted(name)} is no way to split words; choose one of {', '.join(WORD_RULES)}")
    return WORD_RULES[name]
