"""What may come next in a paragraph: the limits and penalties of `Decoding`, batched on the device."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from paracap.decoding.hypotheses import Hypotheses
from paracap.decoding.pieces import Pieces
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
    device: torch.device
    prose: bool = True
    pieces: Pieces | None = None  # of a sub-word model
    tokens_per_word: int = 1

    @property
    def max_tokens(self) -> int:
        """In a sentence, before its END."""
        return self.max_words * self.tokens_per_word

    @property
    def max_steps(self) -> int:
        return self.max_sentences * (self.max_tokens + 1)

    def blank(self, rows: int) -> Hypotheses:
        return Hypotheses.empty(
            rows, self.max_sentences, self.max_steps, self.device, self.pieces is not None
        )

    def token_scores(self, log_probs: Tensor, hypotheses: Hypotheses) -> Tensor:
        """[B, V] `log_probs` with the penalties taken off, in place."""
        for order, alpha in ((2, self.settings.bigram_penalty), (3, self.settings.trigram_penalty)):
            if alpha:
                penalise_ngrams(log_probs, hypotheses, order, alpha, self.pieces)
        if self.pieces is not None:
            if alpha := self.settings.trigram_penalty:
                penalise_loops(log_probs, hypotheses, self.tokens_per_word, alpha, self.pieces)
            if _may_hold(at_cap := hypotheses.open_words >= self.max_words):
                # END stands for any further word, and the open word may still be finished.
                further = self.pieces.spaced & at_cap[:, None]
                end = torch.logaddexp(log_probs[:, END], log_probs.where(further, -math.inf).logsumexp(1))
                log_probs.masked_fill_(further, -math.inf)[:, END] = end
        if self.settings.distinct_sentences:
            self._rule_out_copies(log_probs, hypotheses)
        if self.prose:
            log_probs[:, UNKNOWN] = -math.inf
            log_probs[:, END] += (hypotheses.open_tokens == 0) * (4 * RULED_OUT)
        if _may_hold(is_full := hypotheses.open_tokens >= self.max_tokens):
            log_probs[:, END + 1 :].add_(torch.where(is_full, -math.inf, 0)[:, None])
        return log_probs

    def _rule_out_copies(self, log_probs: Tensor, hypotheses: Hypotheses) -> None:
        following = hypotheses.next_of_earlier()
        # A copy's last word is ruled out too if the cap would force END after it, and so is its full stop.
        completes = (following == END) | (hypotheses.open_tokens == self.max_tokens - 1)[:, None]
        if self.pieces is not None:
            completes |= ~self.pieces.has_letters[following] & (hypotheses.next_of_earlier(1) == END)
        log_probs.scatter_add_(1, following, (hypotheses.matches_earlier & completes).float() * RULED_OUT)

    def stop_scores(self, stop_logits: Tensor, hypotheses: Hypotheses) -> Tensor:
        """[B] the logit that the open sentence is the last; infinite where a limit decides."""
        threshold = self.settings.stop_threshold
        logits = stop_logits.float() - math.log(threshold / (1 - threshold))
        sentences, words = hypotheses.sentences + 1, hypotheses.word_count
        if self.pieces is not None:  # a sentence that has run into the cap on tokens counts as a full one
            words = words + (hypotheses.open_tokens >= self.max_tokens) * (
                self.max_words - hypotheses.open_words
            )
        # Where limits disagree, the later line wins.
        if most := self.settings.max_paragraph_words:
            logits = logits.masked_fill(words >= int(most), math.inf)
        too_short = (sentences < self.settings.min_sentences) | (
            words < int(self.settings.min_paragraph_words)
        )
        logits = logits.masked_fill(too_short, -math.inf)
        return logits.masked_fill(sentences >= self.max_sentences, math.inf)


def penalise_ngrams(
    log_probs: Tensor, hypotheses: Hypotheses, order: int, alpha: float, pieces: Pieces | None = None
) -> None:
    """Take α·ln 2 off a word for each earlier use of the bigram or trigram that it completes.

    The trigram's is that of Melas-Kyriazi et al. (2018). A word of several pieces pays at its first: at a
    later one, the way out would be a misspelling.
    """
    count = hypotheses.word_count[:, None]
    words = _filled(hypotheses.words_so_far, count + 2)
    following = words[:, 2:]
    seen = (following != END) & (words[:, 1:-1] == words.gather(1, count + 1))
    if order == 3:
        seen &= words[:, :-2] == words.gather(1, count)
    costs = seen.float() * _cost(alpha)
    if pieces is None:
        log_probs.scatter_add_(1, following, costs)
        return
    assert hypotheses.first_pieces is not None
    assert hypotheses.between_words is not None
    variants = pieces.variants[hypotheses.first_pieces[:, 2 : words.shape[1]]]  # [B, words, K]
    pays = (variants != END) & (pieces.spaced[variants] | hypotheses.between_words[:, None, None])
    log_probs.scatter_add_(1, variants.flatten(1), (costs[..., None] * pays).flatten(1))


def penalise_loops(
    log_probs: Tensor, hypotheses: Hypotheses, span: int, alpha: float, pieces: Pieces
) -> None:
    """A piece pays for each time that it has followed the last `span` pieces within the open word.

    No trigram of words sees "S.O.S.S.S.S.", or a repeat in a script without spaces.
    """
    lengths = hypotheses.lengths[:, None]
    tokens = _filled(hypotheses.tokens, lengths + span + 1)
    places = torch.arange(tokens.shape[1], device=tokens.device)
    word_start = (places * ((pieces.spaced[tokens] | (tokens == END)) & (places < lengths))).amax(1, True)
    last, following = tokens.gather(1, (lengths - span + places[:span]).clamp(min=0)), tokens[:, span:]
    seen = (tokens[:, :-1].unfold(1, span, 1) == last[:, None]).all(2)
    seen &= (following != END) & (places[:-span] >= word_start)
    log_probs.scatter_add_(1, following, seen.float() * _cost(alpha))


def _may_hold(condition: Tensor) -> bool:
    """Whether it holds in any row. A GPU is not asked, since the host would wait for it."""
    return not condition.is_cpu or bool(condition.any())


def _filled(history: Tensor, lengths: Tensor) -> Tensor:
    """On a CPU, without the columns that no row has reached. The caps leave room for thousands."""
    return history[:, : int(lengths.max())] if history.is_cpu else history


def _cost(alpha: float) -> float:
    return max(-alpha * math.log(2), RULED_OUT)
