"""Paragraphs rewritten in one style, so that only their words tell who wrote them."""

import logging
import re
import unicodedata
from collections.abc import Mapping, Sequence

from paracap.text.display import counted, quoted
from paracap.text.sentences import split_sentences
from paracap.text.treebank_rules import MARKS
from paracap.text.words import split_words

# What captioning programs write for an unknown word, for padding and for a text's ends.
_MARKER = re.compile(
    r"[<\[]/?(?:unk|unknown|pad|s|bos|sos|eos|start|end|cls|sep)[>\]]|\bunk\b", re.IGNORECASE
)
_ACCENT = re.compile("(?<=[A-Za-z])[\u0300-\u036f]+")
_INVISIBLE = re.compile("[\xad\u200b-\u200f\u2060\ufeff]")
_DOT_IN_LETTERS = re.compile(r"(?<=\b[^\W\d])\.(?=[^\W\d]\b)")
_WORD = re.compile(rf"\d+(?:[.,:]\d+)+|[^\W_](?:[^\W_]|[{MARKS}])*")
# Tokenizers leave "man's" as "man 's", "man ' s" or "man s", and "isn't" as "is n't" or "isn t".
_CLITIC = re.compile(r" (?=(?:s|re|ve|ll|n t)\b)|(?<=n) (?=t\b(?! ?shirt))|(?<=\bi) (?=m\b)")

log = logging.getLogger(__name__)


def in_one_style(texts: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Each source's paragraphs, with a capital and a full stop for each sentence and no other marks."""
    join_sentences = False
    for source, own in texts.items():
        if marked := sum(bool(_MARKER.search(text)) for text in own):
            log.warning(
                "%s: markers such as UNK are left out of %s.", quoted(source), counted(marked, "paragraph")
            )
        if 2 * sum(not re.search("[.!?。।]", text) for text in own) > len(own):
            log.warning("%s writes no full stops, so no paragraph is divided into sentences.", quoted(source))
            join_sentences = True
    return {source: [_restyled(text, join_sentences) for text in own] for source, own in texts.items()}


def _restyled(text: str, join_sentences: bool) -> str:
    text = _ACCENT.sub("", unicodedata.normalize("NFKD", _INVISIBLE.sub("", text)))
    sentences = [words for sentence in split_sentences(_MARKER.sub(" ", text)) if (words := _words(sentence))]
    if join_sentences and sentences:
        sentences = [" ".join(sentences)]
    return " ".join(f"{sentence[0].upper()}{sentence[1:]}." for sentence in sentences)


def _words(sentence: str) -> str:
    """In lower case. "man's t-shirt on t.v" becomes "mans t shirt on tv", as some vocabularies have it."""
    tokens = _DOT_IN_LETTERS.sub("", " ".join(split_words(sentence.replace("&", " and "))))
    return _CLITIC.sub("", " ".join(_WORD.findall(tokens)))
