"""From an image's texts to its paragraphs: sentences, words and tags."""

import logging
import string
import unicodedata
from collections.abc import Sequence

from paracap.data.readers.annotations import Annotation
from paracap.data.records import Paragraph
from paracap.errors import ParacapError
from paracap.text.display import counted, listed, quoted
from paracap.text.tagging import Tagger
from paracap.text.word_rules import PTB, WordRules

PARAGRAPH_CHOICES = ("all", "first", "join")


log = logging.getLogger(__name__)


def with_words(rows: Sequence[Annotation], rules: WordRules, skip_empty: bool) -> list[Annotation]:
    """The texts that have words. The others are refused, or with `skip_empty` counted."""
    kept: list[Annotation] = []
    empty: list[Annotation] = []
    for row in rows:
        (kept if _has_words(row.text, rules) else empty).append(row)
    if not empty:
        return kept
    first, count, names = empty[0], counted(len(empty), "empty text"), listed([row.name for row in empty])
    if skip_empty and kept:
        log.warning("Left out %s, of the images %s (the first is at %s).", count, names, first.place)
        return kept
    shown = f" of words ({quoted(first.text)})" if first.text.strip() else ""
    fix = "write them, or leave them out with --skip-empty" if kept else "check --text-column"
    if any(_is_more_than_punctuation(row.text) for row in empty):
        fix += "; --words spaces keeps signs as words"
    raise ParacapError(
        f"{first.place}: the paragraph of image {quoted(first.name)} is empty{shown}, which makes {count} "
        f"in all ({names}); {fix}"
    )


def make_paragraphs(
    annotations: Sequence[Annotation], choice: str, rules: WordRules, tagger: Tagger
) -> list[Paragraph]:
    """One image's paragraphs: all of its texts, the first, or all joined into one."""
    chosen = annotations[: 1 if choice == "first" else None]
    paragraphs = [_analyse(annotation, rules, tagger) for annotation in chosen]
    if choice != "join" or len(paragraphs) == 1:
        return paragraphs
    texts = [paragraph.text.strip() for paragraph in paragraphs]
    return [
        Paragraph(
            rules.separator.join(map(_with_full_stop, texts) if rules == PTB else texts),
            [words for paragraph in paragraphs for words in paragraph.sentences],
            [tags for paragraph in paragraphs for tags in paragraph.tags],
        )
    ]


def _analyse(annotation: Annotation, rules: WordRules, tagger: Tagger) -> Paragraph:
    paragraph = Paragraph(annotation.text, [], [])
    for sentence in rules.sentences(annotation.text):
        if words := rules.words(sentence):
            paragraph.sentences.append(words)
            paragraph.tags.append(tagger.tag(words if rules == PTB else list(map(_bare, words)), sentence))
    return paragraph


def _bare(word: str) -> str:
    """The taggers know "runs", and not "Runs,"."""
    return word.lower().strip(string.punctuation) or word


def _has_words(text: str, rules: WordRules) -> bool:
    return _is_more_than_punctuation(text) and any(map(rules.words, text.split()))


def _is_more_than_punctuation(text: str) -> bool:
    return any(unicodedata.category(character)[0] in "LNS" for character in text)


def _with_full_stop(caption: str) -> str:
    return caption if caption.rstrip("\"'”’) ").endswith(tuple(".!?。！？।؟۔")) else f"{caption}."
