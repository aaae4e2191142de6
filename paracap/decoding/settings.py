"""The options that all decoders share."""

from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from paracap import limits
from paracap.errors import ParacapError, require, require_at_most

TRAINING = "training"

# The options that only some methods read.
METHOD_OPTIONS = {
    "greedy": (),
    "sample": ("temperature", "top_k", "top_p", "seed"),
    "beam": ("beam_size", "length_penalty"),
    "mbr": ("candidates", "temperature", "top_k", "top_p", "seed"),
}


@dataclass(frozen=True)
class Decoding:
    """How paragraphs are written. A checkpoint keeps the settings of its run.

    Args:
        method: greedy, sample, beam, or mbr (the sample that agrees best with the others, by CIDEr-D).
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
        candidates: MBR: the samples to choose among.
        bigram_penalty: As `trigram_penalty`, for pairs of words. It stops "The man is... The man has...".
    """

    method: Literal["greedy", "sample", "beam", "mbr"] = "greedy"
    trigram_penalty: float = 0.0
    min_sentences: int = 1
    max_sentences: int | None = None
    max_words: int | None = None
    min_paragraph_words: int | Literal["training"] = 0
    max_paragraph_words: int | Literal["training"] | None = None
    distinct_sentences: bool = False
    stop_threshold: float = 0.5
    temperature: float = 1.0
    top_k: int | None = None
    top_p: float = 1.0
    seed: int = 0
    beam_size: int = 3
    length_penalty: float = 1.0
    candidates: int = 16
    bigram_penalty: float = 0.0

    def __post_init__(self) -> None:
        if self.method not in METHOD_OPTIONS:
            raise ParacapError(f"method must be one of {', '.join(METHOD_OPTIONS)}, not {self.method!r}.")
        counts = (
            "min_sentences",
            "max_sentences",
            "max_words",
            "top_k",
            "beam_size",
            "candidates",
        )
        require("at least 1", **{name: getattr(self, name) for name in counts})
        require(
            "at least 0",
            length_penalty=self.length_penalty,
            seed=self.seed,
        )
        require(
            "at least 0, or inf", trigram_penalty=self.trigram_penalty, bigram_penalty=self.bigram_penalty
        )
        fewest, most = (None if one == TRAINING else one for one in self._lengths.values())
        require("at least 0", min_paragraph_words=fewest)
        require("at least 1", max_paragraph_words=most)
        require("above 0", temperature=self.temperature)
        require_at_most(limits.SENTENCES, min_sentences=self.min_sentences, max_sentences=self.max_sentences)
        require_at_most(limits.SENTENCE_WORDS, max_words=self.max_words)
        require_at_most(
            limits.SENTENCES * limits.SENTENCE_WORDS,
            min_paragraph_words=fewest,
            max_paragraph_words=most,
        )
        require_at_most(limits.ROWS_FOR_AN_IMAGE, beam_size=self.beam_size, candidates=self.candidates)
        require_at_most(limits.TEMPERATURE, temperature=self.temperature)
        require_at_most(limits.LENGTH_PENALTY, length_penalty=self.length_penalty)
        require("above 0 and at most 1", top_p=self.top_p)
        require("above 0 and below 1", stop_threshold=self.stop_threshold)
        if self.max_sentences is not None and self.min_sentences > self.max_sentences:
            raise ParacapError(
                f"min_sentences is {self.min_sentences}, above max_sentences ({self.max_sentences}). "
                "Change one of them."
            )

    @property
    def _lengths(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("min_paragraph_words", "max_paragraph_words")}

    @property
    def needs_training_length(self) -> bool:
        return TRAINING in self._lengths.values()

    def with_training_length(self, words: int) -> "Decoding":
        """`words` in place of "training". As the minimum it fixes the length, which a maximum only lowers."""
        fewest, most = self._lengths.values()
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
