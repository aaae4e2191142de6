"""The options that all decoders share."""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, Literal

from paracap.bounds import (
    Count,
    Limit,
    Natural,
    Penalty,
    Range,
    SentenceCount,
    Temperature,
    Weight,
    WordCount,
    check_bounds,
)
from paracap.errors import ParacapError

TRAINING = "training"

# The options that only some methods read.
METHOD_OPTIONS = {
    "greedy": (),
    "sample": ("temperature", "top_k", "top_p", "seed"),
    "beam": ("beam_size", "length_penalty"),
    "mbr": ("candidates", "temperature", "top_k", "top_p", "seed"),
    "consensus": ("candidates", "temperature", "top_k", "top_p", "seed"),
}


@dataclass(frozen=True)
class Decoding:
    """How paragraphs are written. A checkpoint keeps the settings of its run.

    Args:
        method: greedy, sample, beam, mbr (the sample that agrees best with the others, by CIDEr-D), or
            consensus (the sentences of all samples that do).
        trigram_penalty: A word loses this times ln 2 for each earlier use of the trigram that it
            completes. The papers' value is 2; inf blocks.
        min_sentences: The fewest sentences.
        max_sentences: The most sentences. The default is the cap in training.
        max_words: The most words in a sentence. The default is the cap in training.
        min_paragraph_words: Begin another sentence, up to `max_sentences`, while there are fewer words.
        max_paragraph_words: The sentence that brings the paragraph to this many words is the last.
            In a recipe, "training" for either takes the usual length of the training paragraphs.
        distinct_sentences: Write no sentence twice.
        stop_threshold: The stop probability at which stopping and going on are level. Higher writes more.
        temperature: Sampling: the words' log-probabilities are divided by this.
        top_k: Sampling: draw among this many likeliest words.
        top_p: Sampling: draw among the likeliest words that together have this probability.
        seed: Sampling: the seed.
        beam_size: Beam: the paragraphs kept at each step.
        length_penalty: Beam: a finished paragraph's log-probability is divided by its length to this power.
        candidates: MBR and consensus: the samples to choose among.
        bigram_penalty: As `trigram_penalty`, for pairs of words. It stops "The man is... The man has...".
    """

    method: Literal["greedy", "sample", "beam", "mbr", "consensus"] = "greedy"
    trigram_penalty: Penalty = 0.0
    min_sentences: SentenceCount = 1
    max_sentences: SentenceCount | None = None
    max_words: WordCount | None = None
    min_paragraph_words: Annotated[Natural, Limit(10**7)] | Literal["training"] = 0
    max_paragraph_words: Annotated[Count, Limit(10**7)] | Literal["training"] | None = None
    distinct_sentences: bool = False
    stop_threshold: Annotated[float, Range("above 0 and below 1", lambda value: 0 < value < 1)] = 0.5
    temperature: Temperature = 1.0
    top_k: Count | None = None
    top_p: Annotated[float, Range("above 0 and at most 1", lambda value: 0 < value <= 1)] = 1.0
    seed: Natural = 0
    beam_size: Annotated[Count, Limit(1_000)] = 3
    length_penalty: Annotated[Weight, Limit(10)] = 1.0
    candidates: Annotated[Count, Limit(1_000)] = 16
    bigram_penalty: Penalty = 0.0

    def __post_init__(self) -> None:
        if self.method not in METHOD_OPTIONS:
            raise ParacapError(f"method must be one of {', '.join(METHOD_OPTIONS)}, not {self.method!r}.")
        check_bounds(Decoding, vars(self))
        if self.max_sentences is not None and self.min_sentences > self.max_sentences:
            raise ParacapError(
                f"min_sentences is {self.min_sentences}, above max_sentences ({self.max_sentences}). "
                "Change one of them."
            )

    @property
    def needs_training_length(self) -> bool:
        return TRAINING in (self.min_paragraph_words, self.max_paragraph_words)

    @property
    def in_training(self) -> "Decoding":
        """For the validations of a fit, which consensus would make take as long as the training."""
        return replace(self, method="greedy") if self.method == "consensus" else self

    def with_training_length(self, words: int) -> "Decoding":
        """`words` in place of "training". As the minimum it fixes the length, which a maximum only lowers."""
        fewest, most = self.min_paragraph_words, self.max_paragraph_words
        if fewest == TRAINING:
            fewest = min(words, most) if isinstance(most, int) else words
            most = most and fewest
        return replace(
            self, min_paragraph_words=fewest, max_paragraph_words=words if most == TRAINING else most
        )

    def changed(self, **options: Any) -> "Decoding":
        """A copy with a caller's options. One that the method would ignore is refused."""
        known = [field.name for field in fields(self)]
        for name in options:
            if name not in known:
                raise ParacapError(f"{name} is not a decoding option. There are: {', '.join(known)}.")
        settings = replace(self, **options)
        fewest, most = self.min_paragraph_words, options.get("max_paragraph_words")
        if "min_paragraph_words" not in options and isinstance(fewest, int) and isinstance(most, int):
            # The checkpoint's minimum would overrule the caller's maximum.
            settings = replace(settings, min_paragraph_words=min(fewest, most))
        for name in options:
            readers = [method for method, names in METHOD_OPTIONS.items() if name in names]
            if readers and settings.method not in readers:
                raise ParacapError(
                    f"{name} has no effect with the method {settings.method}. "
                    f"Set the method to {' or '.join(readers)} as well."
                )
        return settings
