"""Paragraphs under way, and the constraints on what may come next. All of it is batched on the device."""

from typing import NamedTuple

import torch
from torch import Tensor

from paracap.data.batch import Paragraphs
from paracap.text.vocabulary import END


class Hypotheses(NamedTuple):
    """B paragraphs so far. Rows that are done take further tokens and ignore them."""

    words: Tensor  # [B, L] as in Paragraphs
    tags: Tensor  # [B, L]
    lengths: Tensor  # [B]
    words_so_far: (
        Tensor  # [B, 2 + L] two ENDs, then the words alone, so that trigrams run across sentence ends
    )
    starts: Tensor  # [B, S + 1] where each sentence opens in `words`
    matches_earlier: Tensor  # [B, S + 1] the earlier sentences that began as the open one has
    sentences: Tensor  # [B] closed sentences
    open_words: Tensor  # [B] words in the open sentence
    done: Tensor  # [B]

    @classmethod
    def empty(cls, rows: int, sentences: int, words: int, device: torch.device) -> "Hypotheses":
        def zeros(*shape: int) -> Tensor:
            return torch.zeros(rows, *shape, dtype=torch.long, device=device)

        room = sentences * (words + 1) + 1
        return cls(
            words=zeros(room),
            tags=zeros(room),
            lengths=zeros(),
            words_so_far=zeros(2 + room),
            starts=zeros(sentences + 1),
            matches_earlier=zeros(sentences + 1).bool(),
            sentences=zeros(),
            open_words=zeros(),
            done=zeros().bool(),
        )

    def extended(self, word: Tensor, stop: Tensor, tag: Tensor | None = None) -> "Hypotheses":
        """Add `word` [B]. Where it is END, `stop` [B] says whether it ends the paragraph."""
        word = word.masked_fill(self.done, END)
        closes = (word == END) & ~self.done
        place = self.lengths[:, None]
        lengths = self.lengths + ~self.done
        sentences = self.sentences + closes
        number = torch.arange(self.starts.shape[1], device=word.device)
        still_matches = self.matches_earlier & (self.next_of_earlier() == word[:, None])
        return Hypotheses(
            words=self.words.scatter(1, place, word[:, None]),
            tags=self.tags if tag is None else self.tags.scatter(1, place, tag[:, None]),
            lengths=lengths,
            words_so_far=self.words_so_far.scatter(1, 2 + place - self.sentences[:, None], word[:, None]),
            starts=torch.where(
                closes[:, None] & (number == sentences[:, None]), lengths[:, None], self.starts
            ),
            matches_earlier=torch.where(closes[:, None], number < sentences[:, None], still_matches),
            sentences=sentences,
            open_words=(self.open_words + 1) * (word != END),
            done=self.done | (closes & stop),
        )

    def next_of_earlier(self) -> Tensor:
        """[B, S + 1] the token that each earlier sentence has where the open one now stands."""
        return self.words.gather(
            1, (self.starts + self.open_words[:, None]).clamp(max=self.words.shape[1] - 1)
        )

    def paragraphs(self) -> Paragraphs:
        longest = int(self.lengths.max())
        return Paragraphs(self.words[:, :longest], self.tags[:, :longest], self.lengths)
