"""What may come next in a paragraph: the limits and penalties of `Decoding`, batched on the device."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from paracap.decoding.hypotheses import Hypotheses
from paracap.decoding.settings import Decoding
from paracap.text.vocabulary import END, UNKNOWN

# Finite, so that a row in which everything is ruled out still has a softmax.
RULED_OUT = -1e9


@dataclass(frozen=True)
class Constraints:
    """`Decoding`'s limits and penalties, applied to a model's scores.

    Without `prose`, unknown words and empty sentences stay possible, as they are in the model's own
    distribution, which the self-critical phase must sample from.
    """

    settings: Decoding
    max_sentences: int
    max_words: int
    prose: bool = True

    def blank(self, rows: int, device: torch.device) -> Hypotheses:
        return Hypotheses.empty(rows, self.max_sentences, self.max_words, device)

    @property
    def max_steps(self) -> int:
        return self.max_sentences * (self.max_words + 1)

    def word_scores(self, log_probs: Tensor, hypotheses: Hypotheses) -> Tensor:
        """[B, V] `log_probs` with the penalties taken off, in place."""
        if self.settings.trigram_penalty:
            penalise_trigrams(log_probs, hypotheses, self.settings.trigram_penalty)
        if self.settings.distinct_sentences:
            # A twin's last word is ruled out too if the cap would force END after it.
            following = hypotheses.next_of_earlier()
            completes = (following == END) | (hypotheses.open_words == self.max_words - 1)[:, None]
            log_probs.scatter_add_(1, following, (hypotheses.matches_earlier & completes).float() * RULED_OUT)
        if self.prose:
            log_probs[:, UNKNOWN] = -math.inf
            log_probs[:, END] += (hypotheses.open_words == 0) * (4 * RULED_OUT)
        log_probs[:, END + 1 :].add_(
            torch.where(hypotheses.open_words >= self.max_words, -math.inf, 0)[:, None]
        )
        return log_probs

    def stop_scores(self, stop_logits: Tensor, hypotheses: Hypotheses) -> Tensor:
        """[B] the logit that the open sentence is the last; infinite where a limit decides."""
        threshold = self.settings.stop_threshold
        logits = stop_logits.float() - math.log(threshold / (1 - threshold))
        sentences, words = hypotheses.sentences + 1, hypotheses.lengths - hypotheses.sentences
        # Where limits disagree, the later line wins.
        if self.settings.max_paragraph_words is not None:
            logits = logits.masked_fill(words >= self.settings.max_paragraph_words, math.inf)
        too_short = (sentences < self.settings.min_sentences) | (words < self.settings.min_paragraph_words)
        logits = logits.masked_fill(too_short, -math.inf)
        return logits.masked_fill(sentences >= self.max_sentences, math.inf)


def penalise_trigrams(log_probs: Tensor, hypotheses: Hypotheses, alpha: float) -> None:
    """Take α·ln 2 off a word for each time that it has followed the last two (Melas-Kyriazi et al., 2018)."""
    words_so_far = hypotheses.words_so_far
    count = (hypotheses.lengths - hypotheses.sentences)[:, None]
    following = words_so_far[:, 2:]
    seen = (words_so_far[:, :-2] == words_so_far.gather(1, count)) & (
        words_so_far[:, 1:-1] == words_so_far.gather(1, count + 1)
    )
    cost = max(-alpha * math.log(2), RULED_OUT)
    log_probs.scatter_add_(1, following, (seen & (following != END)).float() * cost)
