"""The COCO toolkit's tokens, without Java: Penn Treebank tokens in lower case, less the punctuation."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from paracap.text.treebank_rules import RULES

# The toolkit means to drop brackets too, but names them in capitals after it has lower-cased the text.
DROPPED = frozenset(["", "''", "'", "``", "`", ".", "?", "!", ",", ":", ";", "-", "--", "..."])

# The toolkit reads all captions as one text, so its rules see past a caption's end. Most captions open so.
_NEXT_CAPTION = "  The "
# Nearly every word is tokenised alike wherever it stands. These are the places where a rule looks further.
_LOOKS_PAST_A_SPACE = re.compile(r"<|[\d.)]\s\d|\.(?<![A-Za-z]{2}\.)(?<!\s\.)\s|\.\s\.")
_WHITE_SPACE = re.compile(r"\s")


def tokenize(text: str) -> list[str]:
    """Return the words that BLEU and CIDEr count: "It's a T-shirt." gives it, 's, a, t-shirt."""
    return tokenized_line(text).split()


def tokenized_line(text: str) -> str:
    """Return the toolkit's line for a caption: its tokens with spaces between them.

    The rare token with a space inside ("1 1/2") has a no-break space there, which ROUGE-L alone does not
    split at.
    """
    if _LOOKS_PAST_A_SPACE.search(text):
        return " ".join(scan(text))
    return " ".join(filter(None, map(_tokenized_word, text.split())))


@lru_cache(maxsize=1 << 16)
def _tokenized_word(word: str) -> str:
    return " ".join(scan(word))


def scan(text: str) -> Iterator[str]:
    """Yield a text's tokens by applying the rules from left to right."""
    end = len(text)
    text = _WHITE_SPACE.sub(" ", text) + _NEXT_CAPTION
    position = 0
    while position < end:
        token, position = _next_token(text, position)
        if token not in DROPPED:
            yield token


# Two of these words are split ("can not"), so they are left to the rules.
_PLAIN_WORD = re.compile(r"(?!(?i:cannot|gonna|wanna|gotta|lemme|gimme))([A-Za-z]+) +")


def _next_token(text: str, start: int) -> tuple[str, int]:
    """Return the token at `start` and where the next begins. A character that no rule knows is dropped."""
    if plain := _PLAIN_WORD.match(text, start):
        return plain[1].lower(), plain.end()
    token, end, longest = "", start + 1, start
    if text[start] != " ":
        for match_at, spell in _compiled_rules():
            match = match_at(text, start)
            if match and match.end() > longest:
                token, end, longest = spell(match[1]), match.end(1), match.end()
    return token.lower().replace(" ", "\xa0"), end


@cache
def _compiled_rules() -> list[tuple[Callable[[str, int], re.Match[str] | None], Callable[[str], str]]]:
    return [(re.compile(f"({rule.token})(?:{rule.before})").match, rule.spell) for rule in RULES]
