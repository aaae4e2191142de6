"""Paragraphs under way, batched on the device."""

from typing import NamedTuple

import torch
from torch import Tensor

from paracap.data.batch import Paragraphs
from paracap.decoding.pieces import Pieces
from paracap.text.vocabulary import END


class Hypotheses(NamedTuple):
    """B paragraphs so far. Rows that are done take further tokens and ignore them."""

    tokens: Tensor  # [B, L] as `Paragraphs.words`
    tags: Tensor  # [B, L]
    lengths: Tensor  # [B]
    starts: Tensor  # [B, S + 1] where each sentence opens in `tokens`
    matches_earlier: Tensor  # [B, S + 1] the earlier sentences that began as the open one has
    sentences: Tensor  # [B] closed sentences
    open_tokens: Tensor  # [B] in the open sentence
    done: Tensor  # [B]
    # [B, 2 + L] two zeros, then each word's id or code. Trigrams therefore run across sentence ends.
    words_so_far: Tensor
    word_count: Tensor  # [B]
    open_words: Tensor  # [B] in the open sentence
    # With sub-words only:
    first_pieces: Tensor | None  # [B, 2 + L] the canonical id that each of `words_so_far` begins with
    between_words: Tensor | None  # [B] the next letter begins a word

    @classmethod
    def empty(
        cls, rows: int, sentences: int, steps: int, device: torch.device, subwords: bool
    ) -> "Hypotheses":
        def zeros(*shape: int) -> Tensor:
            return torch.zeros(rows, *shape, dtype=torch.long, device=device)

        return cls(
            tokens=zeros(steps + 1),
            tags=zeros(steps + 1),
            lengths=zeros(),
            starts=zeros(sentences + 1),
            matches_earlier=zeros(sentences + 1).bool(),
            sentences=zeros(),
            open_tokens=zeros(),
            done=zeros().bool(),
            words_so_far=zeros(steps + 3),
            word_count=zeros(),
            open_words=zeros(),
            first_pieces=zeros(steps + 3) if subwords else None,
            between_words=zeros() == 0 if subwords else None,
        )

    def extended(
        self, token: Tensor, stop: Tensor, tag: Tensor | None = None, pieces: Pieces | None = None
    ) -> "Hypotheses":
        """Add `token` [B]. Where it is END, `stop` [B] says whether it ends the paragraph."""
        token = token.masked_fill(self.done, END)
        goes_on = token != END
        closes = ~(goes_on | self.done)
        place = self.lengths[:, None]
        lengths, sentences = self.lengths + ~self.done, self.sentences + closes
        number = torch.arange(self.starts.shape[1], device=token.device)
        earlier, own = self.next_of_earlier(), token[:, None]
        same = earlier == own if pieces is None else pieces.canonical[earlier] == pieces.canonical[own]
        counted = self._with_word(token, goes_on) if pieces is None else self._with_piece(token, pieces)
        return counted._replace(
            tokens=self.tokens.scatter(1, place, own),
            tags=self.tags if tag is None else self.tags.scatter(1, place, tag[:, None]),
            lengths=lengths,
            starts=torch.where(
                closes[:, None] & (number == sentences[:, None]), lengths[:, None], self.starts
            ),
            matches_earlier=torch.where(
                closes[:, None], number < sentences[:, None], self.matches_earlier & same
            ),
            sentences=sentences,
            open_tokens=(self.open_tokens + 1) * goes_on,
            open_words=counted.open_words * goes_on,
            done=self.done | (closes & stop),
        )

    def next_of_earlier(self, ahead: int = 0) -> Tensor:
        """[B, S + 1] the token that each earlier sentence has where the open one now stands, or `ahead`."""
        places = self.starts + (self.open_tokens + ahead)[:, None]
        return self.tokens.gather(1, places.clamp(max=self.tokens.shape[1] - 1))

    def paragraphs(self) -> Paragraphs:
        longest = int(self.lengths.max())
        return Paragraphs(self.tokens[:, :longest], self.tags[:, :longest], self.lengths)

    def _with_word(self, token: Tensor, is_word: Tensor) -> "Hypotheses":
        return self._replace(
            words_so_far=self.words_so_far.scatter(1, 2 + self.word_count[:, None], token[:, None]),
            word_count=self.word_count + is_word,
            open_words=self.open_words + 1,
        )

    def _with_piece(self, token: Tensor, pieces: Pieces) -> "Hypotheses":
        assert self.first_pieces is not None
        assert self.between_words is not None
        between_words = self.between_words | pieces.spaced[token] | (token == END)
        begins = between_words & pieces.has_letters[token]
        count = self.word_count + begins
        last = 1 + count[:, None]
        code = self.words_so_far.gather(1, last) * pieces.shift[token, None] + pieces.code[token, None]
        return self._replace(
            words_so_far=self.words_so_far.scatter(1, last, code),
            word_count=count,
            open_words=self.open_words + begins,
            first_pieces=self.first_pieces.scatter_add(1, last, (pieces.canonical[token] * begins)[:, None]),
            between_words=between_words & ~begins,
        )
