"""Refusing texts that the Penn Treebank's rules were not made for."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence

from paracap.errors import ParacapError
from paracap.text.display import counted, listed, quoted

MAX_DROPPED = 0.05  # of a text's characters

# Scripts that are written without spaces, each with a length that its words stay under on average.
_UNSPACED = (
    (re.compile("[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]+"), 4),  # Chinese, Japanese
    (re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]+"), 10),  # Thai, Lao, Tibetan, Burmese, Khmer
)
# Nobody misses punctuation, Markdown or invisible marks.
_PUNCTUATION = (
    r"""\s.,;:!?'"`‘’“”„«»()\[\]{}\-–—…¿¡।॥،؛؟۔、。，！？：；「」『』（）*#_•\xad\u200b-\u200f\ufe0f"""
)
_UNUSUAL = re.compile(rf"[^A-Za-z0-9{_PUNCTUATION}]")
_LATIN = re.compile("[A-Za-z0-9]")

log = logging.getLogger(__name__)


def check_suited(texts: Sequence[str], split: Callable[[str], list[str]], name: str, flag: str) -> None:
    """`split` gives the words by those rules, `name` says whose texts they are, and `flag` chooses others."""
    unspaced, wordless, damaged = [], [], []
    dropped: Counter[str] = Counter()
    for text in texts:
        unusual = _UNUSUAL.findall(text.lower())
        if not text.strip() or (len(unusual) < 2 and _LATIN.search(text)):
            continue
        length = len("".join(text.split()))
        if _is_unspaced(text, length):
            unspaced.append(text)
        elif not (words := split(text)):
            wordless.append(text)
        elif (lost := Counter(unusual) - Counter("".join(words))).total() > max(1, MAX_DROPPED * length):
            damaged.append(text)
            dropped += lost

    commonest = listed([character for character, _ in dropped.most_common()])
    faults = [
        (unspaced, "finds no spaces between the words", "characters"),
        (wordless, "finds no words in the whole", "spaces"),
        (damaged, f"drops much ({commonest})", "spaces"),
    ]
    found, fault, choice = max(faults, key=lambda one: len(one[0]))
    if not found:
        return
    message = f"{name}: ptb {fault} of {counted(len(found), 'text')}, such as {quoted(found[0])}; "
    message += f"pass {flag} {choice}, or {flag} ptb for the COCO toolkit's words all the same"
    # Any corpus may have a few texts with a price list or an emoji, and other rules would not suit the rest.
    if len(unspaced + wordless + damaged) > min(len(texts) / 3, 10 + len(texts) / 20):
        raise ParacapError(message)
    log.warning("%s.", message)


def _is_unspaced(text: str, length: int) -> bool:
    for script, word_length in _UNSPACED:
        runs = script.findall(text)
        if sum(map(len, runs)) > max(length / 2, word_length * len(runs)):
            return True
    return False
