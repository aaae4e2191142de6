"""The COCO toolkit's tokens, without Java: Penn Treebank tokens in lower case, less the punctuation."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain

from paracap.text.treebank_rules import PLAIN_WORD, RULES

# The toolkit means to drop brackets too, but names them in capitals after it has lower-cased the text.
DROPPED = frozenset(["", "''", "'", "``", "`", ".", "?", "!", ",", ":", ";", "-", "--", "..."])
NO_BREAK_SPACE = "\xa0"

# The toolkit reads all captions as one text, and a last word "a." loses its stop only if a sentence seems to
# follow. A typical opening stands in for the next caption, so that no score depends on the images' order.
_TYPICAL_OPENING = "The"
_PLAIN_WORD = re.compile(PLAIN_WORD)
_WHITE_SPACE = re.compile(r"\s")
# A rule can reach over a space from markup, a number, an abbreviation or an ellipsis.
_REACHES_OVER_A_SPACE = re.compile(r"<|[\d)]$|.\.$|^\..")


def tokenize(text: str) -> list[str]:
    """Return the words that BLEU and CIDEr count: "It's a T-shirt." gives it, 's, a, t-shirt."""
    return split_joined(treebank_tokens(text))


def treebank_tokens(text: str, next_opening: str = _TYPICAL_OPENING) -> list[str]:
    """Return the tokens as ROUGE-L counts them, where "1 1/2" is one, joined by a no-break space."""
    tokens = list(map(_tokens_wherever_it_stands, text.split()))
    return list(scan(text, next_opening) if None in tokens else chain.from_iterable(filter(None, tokens)))


def corpus_tokens(texts: Sequence[str]) -> list[list[str]]:
    """Return each caption's `treebank_tokens`, allowing for a corpus that is written in lower case."""
    in_lower_case = 2 * sum(text.lstrip()[:1].islower() for text in texts) > len(texts)
    next_opening = _TYPICAL_OPENING.lower() if in_lower_case else _TYPICAL_OPENING
    return [treebank_tokens(text, next_opening) for text in texts]


def split_joined(tokens: list[str]) -> list[str]:
    """Turn `treebank_tokens` into those of `tokenize`."""
    return " ".join(tokens).split() if NO_BREAK_SPACE in "".join(tokens) else tokens


@lru_cache(maxsize=1 << 16)
def _tokens_wherever_it_stands(word: str) -> tuple[str, ...] | None:
    """Return the tokens of what lies between two spaces, or None if its neighbours may change them."""
    if plain := _PLAIN_WORD.fullmatch(f"{word} "):
        return (plain[1].lower(),)
    return None if _REACHES_OVER_A_SPACE.search(word) else tuple(scan(word))


def scan(text: str, next_opening: str = _TYPICAL_OPENING) -> Iterator[str]:
    """Yield a text's tokens by applying the rules from left to right."""
    end = len(text)
    text = f"{_WHITE_SPACE.sub(' ', text)}  {next_opening} "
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
