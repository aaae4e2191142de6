"""The COCO toolkit's tokens, without Java: Penn Treebank tokens in lower case, less the punctuation."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import chain

from paracap.text.treebank_rules import PLAIN_WORD, RULES

# The toolkit means to drop brackets too, but names them in capitals after it has lower-cased the text.
DROPPED = frozenset(["", "''", "'", "``", "`", ".", "?", "!", ",", ":", ";", "-", "--", "..."])
NO_BREAK_SPACE = "\xa0"

# The toolkit reads all captions as one text, so its rules see past a caption's end. Most captions open so.
_NEXT_CAPTION = "  The "
_PLAIN_WORD = re.compile(PLAIN_WORD)
_WHITE_SPACE = re.compile(r"\s")
# A rule can reach over a space from markup, a number, an abbreviation or an ellipsis.
_REACHES_OVER_A_SPACE = re.compile(r"<|[\d)]$|.\.$|^\..")


def tokenize(text: str) -> list[str]:
    """Return the words that BLEU and CIDEr count: "It's a T-shirt." gives it, 's, a, t-shirt."""
    return split_joined(treebank_tokens(text))


def treebank_tokens(text: str) -> list[str]:
    """Return the tokens as ROUGE-L counts them, where "1 1/2" is one, joined by a no-break space."""
    tokens = list(map(_tokens_wherever_it_stands, text.split()))
    return list(scan(text) if None in tokens else chain.from_iterable(filter(None, tokens)))


def split_joined(tokens: list[str]) -> list[str]:
    """Turn `treebank_tokens` into those of `tokenize`."""
    return " ".join(tokens).split() if NO_BREAK_SPACE in "".join(tokens) else tokens


@lru_cache(maxsize=1 << 16)
def _tokens_wherever_it_stands(word: str) -> tuple[str, ...] | None:
    """Return the tokens of what lies between two spaces, or None if its neighbours may change them."""
    if plain := _PLAIN_WORD.fullmatch(f"{word} "):
        return (plain[1].lower(),)
    return None if _REACHES_OVER_A_SPACE.search(word) else tuple(scan(word))


def scan(text: str) -> Iterator[str]:
    """Yield a text's tokens by applying the rules from left to right."""
    end = len(text)
    text = _WHITE_SPACE.sub(" ", text) + _NEXT_CAPTION
    position = 0
    while position < end:
        token, position = _next_token(text, position)
        if token not in DROPPED:
            yield token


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
    return token.lower().replace(" ", NO_BREAK_SPACE), end


@cache
def _compiled_rules() -> list[tuple[Callable[[str, int], re.Match[str] | None], Callable[[str], str]]]:
    return [(re.compile(f"({rule.token})(?:{rule.before})").match, rule.spell) for rule in RULES]
