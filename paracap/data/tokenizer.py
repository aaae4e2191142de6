"""A model's tokens: from a stored paragraph to ids, and from ids back to text."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from paracap.data.records import Paragraph
from paracap.text.vocabulary import Vocabulary
from paracap.text.word_rules import PTB, WordRules


@dataclass(frozen=True)
class Caps:
    """The most sentences in a paragraph, and the most words in a sentence."""

    sentences: int
    words: int

    def cut(self, paragraph: list[list[Any]]) -> list[list[Any]]:
        """For a paragraph with one entry a word."""
        return [sentence[: self.words] for sentence in paragraph[: self.sentences]]


class Tokenizer(ABC):
    """Ids 0 and 1 are `END` and `UNKNOWN`, and a sentence's ids hold no END."""

    rules: WordRules = PTB  # those of the store; a model sets them on the tokenizer that it is given

    @abstractmethod
    def __len__(self) -> int:
        """The number of ids, those two included."""

    @abstractmethod
    def encode(self, paragraph: Paragraph, caps: Caps) -> list[list[int]]:
        """The ids of each sentence, cut to the caps."""

    @abstractmethod
    def decode(self, sentences: Sequence[Sequence[int]]) -> list[str]:
        """Each sentence of a paragraph as prose."""

    @abstractmethod
    def words(self, sentences: Sequence[Sequence[int]]) -> list[list[str]]:
        """Each sentence as the words that rewards and MBR compare."""

    @property
    def separator(self) -> str:
        """What stands between sentences."""
        return self.rules.separator

    def join(self, sentences: Sequence[str]) -> str:
        """A paragraph's text, from the sentences that `decode` gives."""
        return self.separator.join(sentences)

    def word_counts(self, paragraph: Paragraph) -> list[int]:
        """The length of each sentence, as a decoder's limits count it."""
        return list(map(len, paragraph.sentences))


@dataclass(frozen=True)
class WordTokenizer(Tokenizer):
    """One id for each of the store's words."""

    vocabulary: Vocabulary
    rules: WordRules = PTB

    def __len__(self) -> int:
        return len(self.vocabulary)

    def encode(self, paragraph: Paragraph, caps: Caps) -> list[list[int]]:
        return list(map(self.vocabulary.encode, caps.cut(paragraph.sentences)))

    def decode(self, sentences: Sequence[Sequence[int]]) -> list[str]:
        return list(map(self.rules.write, self.words(sentences)))

    def words(self, sentences: Sequence[Sequence[int]]) -> list[list[str]]:
        return list(map(self.vocabulary.decode, sentences))


class SubwordTokenizer(Tokenizer):
    """Ids that stand for pieces of words. A subclass gives `pieces` and `split`."""

    # The text of each id, which is empty for END and UNKNOWN. White space in front begins a word.
    pieces: Sequence[str]
    # A sentence is also cut at this many tokens for each word of the cap, as some scripts have no spaces.
    tokens_per_word = 8

    @abstractmethod
    def split(self, text: str) -> list[list[int]]:
        """The ids of each sentence of a paragraph as typed."""

    def __len__(self) -> int:
        return len(self.pieces)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and (list(other.pieces), other.rules) == (
            list(self.pieces),
            self.rules,
        )

    def encode(self, paragraph: Paragraph, caps: Caps) -> list[list[int]]:
        return [self._cut(ids, caps.words) for ids in self.split(paragraph.text)[: caps.sentences]]

    def decode(self, sentences: Sequence[Sequence[int]]) -> list[str]:
        return [" ".join("".join(self.pieces[token] for token in ids).split()) for ids in sentences]

    def words(self, sentences: Sequence[Sequence[int]]) -> list[list[str]]:
        return list(map(self.rules.words, self.decode(sentences)))

    def word_counts(self, paragraph: Paragraph) -> list[int]:
        sentences = self.decode(self.split(paragraph.text))
        return [sum(bool(letters_of(word)) for word in text.split()) for text in sentences]

    def _cut(self, ids: list[int], most: int) -> list[int]:
        ids, words, between_words = ids[: most * self.tokens_per_word], 0, True
        for place, piece in enumerate(self.pieces[token] for token in ids):
            if piece[:1].isspace() and words == most:
                return ids[:place]
            between_words |= piece[:1].isspace()
            if between_words and letters_of(piece):
                words, between_words = words + 1, False
        return ids


def letters_of(piece: str) -> str:
    """What a piece adds to its word: no case, space or punctuation. U+FFFD is a part of a letter's bytes."""
    return "".join(
        letter
        for letter in piece.casefold()
        if unicodedata.category(letter)[0] in "LMN" or letter == "\ufffd"
    )
