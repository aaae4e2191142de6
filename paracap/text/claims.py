"""What an English sentence about a photo claims, as questions with a yes or a no."""

import re

NUMBERS = {
    word: number
    for number, word in enumerate(["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"], 2)
}
COLOUR = r"(?:black|white|gr[ae]y|brown|red|orange|yellow|green|blue|purple|pink|silver|gold|beige)"

_ENGLISH = re.compile(r"\b(?:the|is|are|with|of|and|on|at|there)\b|^An? [a-z]", re.IGNORECASE)
_PLACE_FIRST = re.compile(r"((?:In|On|At|Behind|Beside|Near|Under|Above) [^,]*?),? (there .*)")
_WITH_BE = re.compile(r"((?:(?!\b(?:that|which|who|but|while)\b)[^,])*?) (is|are) (?:also )?(.*)")
_QUOTED = re.compile(r"""["“]([^"“”]+)["”]|(?<!\w)['‘]([^'‘’]+)['’](?!\w)""")
_NAME = re.compile(r"\b[A-Z][\w'’]*(?:\.? [A-Z][\w'’]*)*")
_NO_NAME = re.compile(r"I|T|TVs?|SUVs?|LED|LCD|DJ|Frisbees?|Christmas|Ferris|French")
_OPENER = re.compile(r"\A(?:An?|The|This|Two|Three|Several|Some|Many) ")
_SIDE = re.compile(r"\b(?:left|right)(?=(?:most)?\b)")


def question_of(sentence: str) -> str:
    """A small model answers "Is the bus red?" far better than "Is it true that the bus is red?"."""
    text = sentence.rstrip(".! ")
    if fronted := _PLACE_FIRST.fullmatch(text):
        text = f"{fronted[2]} {_lowered(fronted[1])}"
    if found := _WITH_BE.fullmatch(text):
        return f"{found[2].title()} {_lowered(found[1])} {found[3]}?"
    if re.match("An? [a-z]", text):
        return f"Is there {_lowered(text)}?"
    return f"Is this true of the image? {sentence}"


def presence_question(noun: str) -> str:
    return f"{verb_of(noun).title()} there {with_article(noun)} in the image?"


def there_is(noun: str) -> str:
    return f"There {verb_of(noun)} {with_article(noun)}"


def verb_of(noun: str) -> str:
    return "are" if re.search(r"(?:[^su]s|people|\b(?:wo)?men|children|cattle)\Z", noun) else "is"


def with_article(noun: str) -> str:
    if verb_of(noun) == "are" or noun in ("broccoli", "luggage"):
        return noun
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def mirrored(sentence: str) -> str:
    """With left and right exchanged."""
    return _SIDE.sub(lambda side: "right" if side[0] == "left" else "left", sentence)


def side_after(text: str) -> str | None:
    """The side of the photo where `text`, the end of a sentence, puts the thing before it."""
    found = re.fullmatch(
        r"(?: is| are)?(?: \w+ed| \w+ing)? on the (left|right)"
        r"(?: side(?: of the (?:image|frame|scene|room|road|street|\w+ground))?)?\.",
        text,
    )
    return found[1] if found else None


def names_in(sentence: str) -> list[str]:
    """Quoted text, and the names of places, people and brands. A first word alone counts as no name."""
    quoted = [(one[1] or one[2]).strip(" .,") for one in _QUOTED.finditer(sentence)]
    if not _ENGLISH.search(sentence):  # German has a capital on every noun.
        return quoted
    rest = _OPENER.sub("a ", _QUOTED.sub("it", sentence))
    names = [one[0] for one in _NAME.finditer(rest) if one.start() or " " in one[0]]
    return quoted + [name for name in names if not _NO_NAME.fullmatch(name)]


def number_before(text: str) -> int | None:
    """The count with which `text` ends, as "two large" does."""
    found = re.search(rf"(?<!other )\b({'|'.join(NUMBERS)})(?: (?!of |other )[\w-]+){{0,2}} \Z", text.lower())
    return NUMBERS[found[1]] if found else None


def _lowered(text: str) -> str:
    return text[:1].lower() + text[1:]
