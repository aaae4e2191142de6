"""A pretrained model's tokenizer, with our two ids before its own and a rule for where sentences end."""

import math
import re
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

from paracap.data.records import Paragraph
from paracap.data.tokenizer import Caps, SubwordTokenizer
from paracap.text.sentences import TITLES

FIRST_ID = 2  # after END and UNKNOWN

_CLOSERS = "\"'”’»)\\]*"
_STOP = re.compile(rf"[.!?。！？।؟][{_CLOSERS}]*\s*\Z")
_CLOSER = re.compile(rf"[{_CLOSERS}]+")


class Kind(IntEnum):
    OTHER = 0
    STOP = 1  # as `.`, `!` or `."`
    CLOSER = 2  # a quote or bracket
    TITLE = 3  # as `Mr`, whose full stop ends nothing


def may_end(before: Any, last: Any) -> Any:
    """Whether a sentence may end after tokens of these two kinds. It does if white space comes next.

    It looks no further, so a decoder finds the same sentences as training does. It also takes tensors.
    """
    return ((last == Kind.STOP) & (before != Kind.TITLE)) | ((last == Kind.CLOSER) & (before == Kind.STOP))


class HubTokenizer(SubwordTokenizer):
    """A paragraph's ids are those that the model would write for it, so only white space is changed."""

    def __init__(self, tokenizer: Any, size: int, before_reply: str, end_ids: list[int]) -> None:
        self.tokenizer = tokenizer
        self.before_reply = before_reply
        self.end_ids = end_ids  # the model's own, each of which ends a reply
        # After another token, since some tokenizers drop the space in front of the first.
        anchor = tokenizer.encode("a", add_special_tokens=False)
        known = self._texts([[*anchor, token] for token in range(min(size, len(tokenizer)))])
        skipped = len(self._texts([anchor])[0])
        self.pieces = [""] * FIRST_ID + [text[skipped:] for text in known] + [""] * (size - len(known))
        self.kinds = list(map(_kind, self.pieces))

    def split(self, text: str) -> list[list[int]]:
        typed = self.before_reply + " ".join(text.split())
        sentences: list[list[int]] = [[]]
        before = last = Kind.OTHER
        for own in self.tokenizer.encode(typed, add_special_tokens=False, split_special_tokens=True):
            token = own + FIRST_ID
            if may_end(before, last) and self.pieces[token][:1].isspace():
                sentences.append([])
                last = Kind.OTHER
            sentences[-1].append(token)
            before, last = last, self.kinds[token]
        return sentences

    def after_a_space(self, words: str) -> list[int]:
        """Our ids for words that go on from others."""
        anchor, whole = (self.tokenizer.encode(one, add_special_tokens=False) for one in (".", f". {words}"))
        return [own + FIRST_ID for own in whole[len(anchor) :]] if words else []

    def openers_of(self, word: str) -> list[int]:
        """The model's ids with which a reply of this word may begin."""
        forms = (space + cased for space in ("", " ") for cased in (word, word.title()))
        encoded = (self.tokenizer.encode(form, add_special_tokens=False) for form in forms)
        return sorted(
            {next((own for own in ids if self.pieces[own + FIRST_ID].strip()), ids[0]) for ids in encoded}
        )

    def encode(self, paragraph: Paragraph, caps: Caps) -> list[list[int]]:
        """The whole text, whatever the caps."""
        return self.split(paragraph.text)

    def widened(self, caps: Caps, paragraph: Paragraph) -> Caps:
        """Caps under which a decoder may write this paragraph."""
        by_tokens = [math.ceil(len(ids) / self.tokens_per_word) for ids in self.split(paragraph.text)]
        words = max(caps.words, *by_tokens, *self.word_counts(paragraph))
        return Caps(max(caps.sentences, len(by_tokens)), words)

    def decode(self, sentences: Sequence[Sequence[int]]) -> list[str]:
        if not sentences:
            return []
        texts = self._texts([[token - FIRST_ID for token in ids if token >= FIRST_ID] for ids in sentences])
        *earlier, last = (" ".join(text.split()) for text in texts)
        # A sentence that a limit has cut short must not run into the next.
        return [*(text if _STOP.search(text) else f"{text.rstrip(',;:')}." for text in earlier), last]

    @property
    def separator(self) -> str:
        return " "  # in any script, it was white space that ended them

    def _texts(self, ids: list[list[int]]) -> list[str]:
        return self.tokenizer.batch_decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)


def _kind(piece: str) -> Kind:
    if _STOP.search(piece):
        return Kind.STOP
    if _CLOSER.fullmatch(piece):
        return Kind.CLOSER
    return Kind.TITLE if piece.strip().lower() in TITLES | {"st"} else Kind.OTHER
