"""Part-of-speech tags in 17 classes, from NLTK's perceptron or TextBlob's lexicon."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from paracap.errors import ParacapError
from paracap.text.display import quoted

PENN_TAGS = {
    "NOUN": ("NN", "NNS"),
    "PROPN": ("NNP", "NNPS"),
    "PRON": ("PRP", "WP"),
    "POSS": ("PRP$", "WP$", "POS"),
    "DET": ("DT", "PDT", "WDT"),
    "NUM": ("CD",),
    "ADJ": ("JJ", "JJR", "JJS"),
    "ADV": ("RB", "RBR", "RBS", "WRB"),
    "VERB": ("VB", "VBD", "VBP", "VBZ"),
    "GERUND": ("VBG",),
    "PARTICIPLE": ("VBN",),
    "MODAL": ("MD",),
    "ADP": ("IN",),
    "PART": ("RP", "TO"),
    "CONJ": ("CC",),
    "THERE": ("EX",),
    "OTHER": ("FW", "LS", "SYM", "UH"),
}
"""Each class and the Penn Treebank tags that it merges. A tag that is not listed is `OTHER`."""

TAGS = tuple(PENN_TAGS)
CLASS_OF_PENN_TAG = {penn: name for name, merged in PENN_TAGS.items() for penn in merged}
TAGGERS = ("auto", "nltk", "textblob")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tagger:
    """A named way from tokens to Penn tags."""

    name: str
    penn_tags: Callable[[list[str]], list[tuple[str, str]]]  # each token with its tag

    def tag(self, words: Sequence[str], sentence: str = "") -> list[str]:
        """One class for each word. The sentence as typed, if given, supplies its capitals and commas."""
        tokens, places = _as_typed(words, sentence)
        tags = [tag for _, tag in self.penn_tags(tokens)]
        # TextBlob's lexicon gives a few words a choice of tags, as in "NN|JJ".
        return [CLASS_OF_PENN_TAG.get(tags[place].partition("|")[0], "OTHER") for place in places]


def load_tagger(name: str = "auto") -> Tagger:
    """`auto` is NLTK's tagger, fetched once when missing, or TextBlob's where that fails."""
    if name not in TAGGERS:
        raise ParacapError(f"there is no tagger {quoted(name)}; choose one of {', '.join(TAGGERS)}")
    if name != "textblob":
        from paracap.text.perceptron import load_perceptron

        try:
            return Tagger("nltk", load_perceptron().tag)
        except ParacapError as error:
            if name == "nltk":
                raise ParacapError(f"{error}, or pass --tagger textblob") from error
            log.warning("Using TextBlob's bundled tagger, because %s.", error)
    from textblob.en import parser

    return Tagger("textblob", parser.find_tags)


def _as_typed(words: Sequence[str], sentence: str) -> tuple[list[str], list[int]]:
    """Give words back the capitals and commas that taggers were trained on, and say where each word is.

    The first word and shouted or title-cased sentences stay in lower case, or they would be taken for names.
    """
    lowered = sentence.lower()
    keep_case = len(lowered) == len(sentence) and any(word.islower() for word in sentence.split())
    tokens: list[str] = []
    places, cursor = [], 0
    for word in words:
        start = lowered.find(word, cursor)
        if start >= 0:
            if tokens and "," in lowered[cursor:start]:
                tokens.append(",")
            cursor = start + len(word)
            if tokens and keep_case:
                word = sentence[start:cursor]
        places.append(len(tokens))
        tokens.append("I" if word == "i" else word)
    return tokens, places
