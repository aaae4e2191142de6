"""Paragraphs under way, and the rules on what may come next. All of it is batched on the device."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from paracap.data.batch import Paragraphs
from paracap.decoding.settings import Decoding
from paracap.text.vocabulary import END, UNKNOWN

# Finite, so that a row in which everything is ruled out still has a softmax.
RULED_OUT = -1e9


class Draft(NamedTuple):
    """B paragraphs so far. Rows that are done take further tokens and ignore them."""

    words: Tensor  # [B, L] as in Paragraphs
    tags: Tensor  # [B, L]
    lengths: Tensor  # [B]
    said: Tensor  # [B, 2 + L] two ENDs, then the words alone, so that trigrams run across sentence ends
    starts: Tensor  # [B, S + 1] where each sentence opens in `words`
    twins: Tensor  # [B, S + 1] the earlier sentences that began as the open one has
    sentences: Tensor  # [B] closed sentences
    open_words: Tensor  # [B] words in the open sentence
    done: Tensor  # [B]

    @classmethod
    def empty(cls, rows: int, sentences: int, words: int, device: torch.device) -> "Draft":
        def zeros(*shape: int) -> Tensor:
            return torch.zeros(rows, *shape, dtype=torch.long, device=device)

        room = sentences * (words + 1) + 1
        return cls(
            words=zeros(room),
            tags=zeros(room),
            lengths=zeros(),
            said=zeros(2 + room),
            starts=zeros(sentences + 1),
            twins=zeros(sentences + 1).bool(),
            sentences=zeros(),
            open_words=zeros(),
            done=zeros().bool(),
        )

    def extended(self, word: Tensor, stop: Tensor, tag: Tensor | None = None) -> "Draft":
        """Add `word` [B]. Where it is END, `stop` [B] says whether it ends the paragraph."""
        word = word.masked_fill(self.done, END)
        closes = (word == END) & ~self.done
        place = self.lengths[:, None]
        lengths = self.lengths + ~self.done
        sentences = self.sentences + closes
        number = torch.arange(self.starts.shape[1], device=word.device)
        still_twins = self.twins & (self.next_of_earlier() == word[:, None])
        return Draft(
            words=self.words.scatter(1, place, word[:, None]),
            tags=self.tags if tag is None else self.tags.scatter(1, place, tag[:, None]),
            lengths=lengths,
            said=self.said.scatter(1, 2 + place - self.sentences[:, None], word[:, None]),
            starts=torch.where(
                closes[:, None] & (number == sentences[:, None]), lengths[:, None], self.starts
            ),
            twins=torch.where(closes[:, None], number < sentences[:, None], still_twins),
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


@dataclass(frozen=True)
class Rules:
    """`Decoding`'s limits and penalties, applied to a model's scores.

    Without `prose`, unknown words and empty sentences stay possible, as they are in the model's own
    distribution, which the self-critical phase must sample from.
    """

    settings: Decoding
    max_sentences: int
    max_words: int
    prose: bool = True

    def blank(self, rows: int, device: torch.device) -> Draft:
        return Draft.empty(rows, self.max_sentences, self.max_words, device)

    @property
    def max_steps(self) -> int:
        return self.max_sentences * (self.max_words + 1)

    def word_scores(self, log_probs: Tensor, draft: Draft) -> Tensor:
        """[B, V] `log_probs` with the penalties taken off, in place."""
        if self.settings.trigram_penalty:
            penalise_trigrams(log_probs, draft, self.settings.trigram_penalty)
        if self.settings.distinct_sentences:
            # A twin's last word is ruled out too if the cap would force END after it.
            following = draft.next_of_earlier()
            completes = (following == END) | (draft.open_words == self.max_words - 1)[:, None]
            log_probs.scatter_add_(1, following, (draft.twins & completes).float() * RULED_OUT)
        if self.prose:
            log_probs[:, UNKNOWN] = -math.inf
            log_probs[:, END] += (draft.open_words == 0) * (4 * RULED_OUT)
        log_probs[:, END + 1 :].add_(torch.where(draft.open_words >= self.max_words, -math.inf, 0)[:, None])
        return log_probs

    def stop_scores(self, stop_logits: Tensor, draft: Draft) -> Tensor:
        """[B] the logit that the open sentence is the last; infinite where a limit decides."""
        threshold = self.settings.stop_threshold
        logits = stop_logits.float() - math.log(threshold / (1 - threshold))
        sentences, words = draft.sentences + 1, draft.lengths - draft.sentences
        # Where limits disagree, the later line wins.
        if self.settings.max_paragraph_words is not None:
            logits = logits.masked_fill(words >= self.settings.max_paragraph_words, math.inf)
        too_short = (sentences < self.settings.min_sentences) | (words < self.settings.min_paragraph_words)
        logits = logits.masked_fill(too_short, -math.inf)
        return logits.masked_fill(sentences >= self.max_sentences, math.inf)


def penalise_trigrams(log_probs: Tensor, draft: Draft, alpha: float) -> None:
    """Take α·ln 2 off a word for each time that it has followed the last two (Melas-Kyriazi et al., 2018)."""
    said = draft.said
    count = (draft.lengths - draft.sentences)[:, None]
    following = said[:, 2:]
    seen = (said[:, :-2] == said.gather(1, count)) & (said[:, 1:-1] == said.gather(1, count + 1))
    cost = max(-alpha * math.log(2), RULED_OUT)
    log_probs.scatter_add_(1, following, (seen & (following != END)).float() * cost)
