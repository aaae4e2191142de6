"""Sentence splitting for paragraphs as people type them.

Trained splitters expect edited prose. Descriptions of images have no space after a full stop, start
sentences in lower case and quote signs. So here a full stop ends a sentence unless there is a reason against.
"""

import re
from itertools import accumulate, pairwise

# These lean on the next word.
TITLES = frozenset(
    {"mr", "mrs", "ms", "dr", "prof", "mt", "capt", "sgt", "lt", "rev", "vs", "e.g", "i.e", "approx"}
)
# These may also be a sentence's last word: "34th St. Both signs are green."
_ABBREVIATIONS = frozenset(
    """st ave rd blvd ln hwy pkwy sq ct ft co inc ltd corp bros dept jr sr etc oz lb lbs
    jan feb apr aug sept oct nov dec""".split()  # noqa: SIM905
)
_OPENERS = frozenset(
    """a an the this that these those there here it its he she they his her their we i you one two three four
    some several many most all both each another other in on at to of above below behind beside beneath under
    near next across around inside outside between along with also people""".split()  # noqa: SIM905
)

_BOUNDARY = re.compile(
    r"""(?P<stop>[.!?…。！？।॥؟۔](?:[ \t]*[.!?…。！？])*)(?P<closing>["'”’)\]」』）]*)"""
    r"|[\n\r\v\f\x85\u2028\u2029]\s*"
)
_WORD_BEFORE = re.compile(r"[\w.'’-]*\Z")
_WORD_AFTER = re.compile(r"""[\s"'“‘(\[]*(\w*)""")
_DOTTED = re.compile(r"(?:[^\W\d]\.)+[^\W\d]")
_DOMAIN = re.compile(r"(?:com|org|net|edu|gov|co\.uk|uk|jpg|png)\b", re.IGNORECASE)
_COMMA_AFTER_STOP = re.compile(r"(?<=[.!?])[,;:]\Z")
# "3.", "2.1.", "b." or "IV.", also inside Markdown's headings, bullets and emphasis.
_LIST_NUMBER = re.compile(r"[\W_]*(?:\d{1,3}(?:\.\d{1,2})*|[A-Za-z]|[IVX]{2,4}|[ivx]{2,4})[*_]*[.)][\W_]*")
_NUMBERED_LINE = re.compile(r"#{1,6} |[*_]*\d{1,3}[*_]*[.)][*_]*\s")
_LOOK_AROUND = 40


def split_sentences(text: str, keep_commas: bool = False) -> list[str]:
    """Return the sentences as typed, with each run of white space as one space.

    A stray comma after a sentence's full stop is dropped, unless `keep_commas`.
    """
    sentences: list[str] = []
    start = 0
    for boundary in _BOUNDARY.finditer(text):
        end = _sentence_end(text, start, boundary)
        if end is not None and _has_word(text[start:end]) and not _LIST_NUMBER.fullmatch(text, start, end):
            sentences.append(text[start:end])
            start = end
    # A text that was cut off may end in the number of its next item.
    if _has_word(text[start:]) and not (sentences and _LIST_NUMBER.fullmatch(text, start)):
        sentences.append(text[start:])
    elif sentences:
        sentences[-1] += text[start:]
    sentences = [" ".join(sentence.split()) for sentence in sentences]
    return sentences if keep_commas else [_COMMA_AFTER_STOP.sub("", sentence) for sentence in sentences]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Where each sentence starts and ends in the text."""
    places = [place for place, letter in enumerate(text) if not letter.isspace()]
    lengths = (len(sentence.replace(" ", "")) for sentence in split_sentences(text, keep_commas=True))
    return [(places[start], places[end - 1] + 1) for start, end in pairwise(accumulate(lengths, initial=0))]


def _has_word(text: str) -> bool:
    return any(letter.isalnum() for letter in text)


def _sentence_end(text: str, start: int, boundary: re.Match[str]) -> int | None:
    """Where the sentence that began at `start` ends, if it does so at this boundary."""
    before = text[max(start, boundary.start() - _LOOK_AROUND) : boundary.start()]
    after = text[boundary.end() : boundary.end() + _LOOK_AROUND]
    if not boundary["stop"]:
        return boundary.start() if _line_ends_sentence(before, boundary[0], after) else None
    if after.startswith((",", ";", ":")):
        return boundary.end() + 1 if _opens_sentence(after[1:]) else None
    if boundary["closing"]:
        if after[:1].isalnum() and text.count(boundary["closing"][-1], start, boundary.start()) % 2 == 0:
            return boundary.end() - (boundary["closing"][-1] in "\"'")  # That quote opens the next sentence.
        # A sign says "Stop!" in white letters.
        return None if boundary["stop"] != "." and _first_word(after).islower() else boundary.end()
    if boundary["stop"] == ".":
        return boundary.end() if _full_stop_ends_sentence(before, after) else None
    is_pause = boundary["stop"].startswith(("...", "…")) and _first_word(after).islower()
    return None if is_pause and not _opens_sentence(after) else boundary.end()


def _line_ends_sentence(before: str, gap: str, after: str) -> bool:
    """A line break without a full stop is either a missing one or wrapped text."""
    is_blank_line = len(gap.splitlines()) > 1 and gap.count("\n") != 1
    if is_blank_line or after.startswith(("- ", "* ", "•")):
        return True
    opens = _first_word(after.lstrip("*_"))[:1].isupper() or _NUMBERED_LINE.match(after)
    return bool(opens) and not _is_unfinished(before)


def _is_unfinished(line: str) -> bool:
    last = line.lower().split()[-1:] or [""]
    return last[0].endswith(",") or last[0] in {"a", "an", "the", "of", "and", "says", "reads", "mr.", "st."}


def _full_stop_ends_sentence(before: str, after: str) -> bool:
    found = _WORD_BEFORE.search(before)
    word = found[0].lower() if found else ""
    if after[:1].isalnum() and _is_inside_word(word, after):
        return False
    if word in TITLES or (word == "no" and _first_word(after).isdigit()):
        return False
    is_initial = len(word) == 1 and before[-1].isupper()
    if word in _ABBREVIATIONS or is_initial or _DOTTED.fullmatch(word):
        return _opens_sentence(after)
    return True


def _is_inside_word(word: str, after: str) -> bool:
    """30.7, t.v. and www.example.com"""
    if after[0].isdigit():
        return not word or word[-1].isdigit()
    is_letter_before = len(word.rpartition(".")[2]) == 1 and word[-1].isalpha()
    is_letter_after = len(_first_word(after)) == 1 and (after[1:2] == "." or "." not in word)
    return (is_letter_before and is_letter_after) or word == "www" or bool(_DOMAIN.match(after))


def _first_word(text: str) -> str:
    found = _WORD_AFTER.match(text)
    return found[1] if found else ""


def _opens_sentence(text: str) -> bool:
    """Whether the next word is one that sentences begin with, rather than the rest of a name."""
    word = _first_word(text)
    return (word[:1].isupper() and word.lower() in _OPENERS) or word in {"there", "he", "she", "they"}
