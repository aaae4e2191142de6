"""From an image's texts to its paragraphs: sentences, words and tags."""

import re
import unicodedata
from collections.abc import Sequence

from paracap.data.readers.annotations import Annotation
from paracap.data.records import Paragraph
from paracap.errors import ParacapError
from paracap.text.display import quoted
from paracap.text.sentences import split_sentences
from paracap.text.tagging import Tagger
from paracap.text.words import split_words

PARAGRAPH_CHOICES = ("all", "first", "join")

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")  # In text that was copied from a terminal.


def check_has_words(annotation: Annotation) -> None:
    if not any(letter.isalnum() for letter in annotation.text):
        raise _no_words(annotation)


def make_paragraphs(annotations: Sequence[Annotation], choice: str, tagger: Tagger) -> list[Paragraph]:
    """One image's paragraphs: all of its texts, the first, or all joined into one."""
    paragraphs = [
        _analyse(annotation, tagger) for annotation in annotations[: 1 if choice == "first" else None]
    ]
    if choice != "join" or len(paragraphs) == 1:
        return paragraphs
    return [
        Paragraph(
            " ".join(_with_full_stop(paragraph.text) for paragraph in paragraphs),
            [words for paragraph in paragraphs for words in paragraph.sentences],
            [tags for paragraph in paragraphs for tags in paragraph.tags],
        )
    ]


def _analyse(annotation: Annotation, tagger: Tagger) -> Paragraph:
    paragraph = Paragraph(annotation.text, [], [])
    for sentence in split_sentences(unicodedata.normalize("NFC", _COLOUR_CODE.sub("", annotation.text))):
        if words := split_words(sentence):
            paragraph.sentences.append(words)
            paragraph.tags.append(tagger.tag(words, sentence))
    if not paragraph.sentences:
        raise _no_words(annotation)
    return paragraph


def _with_full_stop(caption: str) -> str:
    caption = caption.strip()
    return caption if caption.rstrip("\"'”’) ").endswith((".", "!", "?")) else f"{caption}."


def _no_words(annotation: Annotation) -> ParacapError:
    return ParacapError(
        f"{annotation.place}: the paragraph of image {quoted(annotation.name)} is empty of words "
        f"({quoted(annotation.text)}); write it, or remove the entry"
    )
