"""What is left of a text once its unsupported sentences have gone must still read as prose."""

import re
from collections.abc import Sequence

from paracap.metrics.chair import stems_of
from paracap.metrics.repetition import FUNCTION_WORDS
from paracap.text.claims import COLOUR, NUMBERS, verb_of, with_article
from paracap.text.negation import negated_spans

_PICTURE = r"(?:image|picture|photo(?:graph)?|shot)"
_SEEN = re.compile(
    rf"\A(?:In (?:this|the) {_PICTURE},? )?(?:(?:we|I|you) can (?:also )?see )?", re.IGNORECASE
)
_FRAME = r"\A(?:(?:This|It|There) is )?(?:an?|the|this) {}" + _PICTURE + r" (?:of|shows|depicts|features) "
_BARE_FRAME, _ANY_FRAME = (re.compile(_FRAME.format(kind), re.IGNORECASE) for kind in ("", r"(?:\S+ ){0,3}"))
_UNSEEN = re.compile(
    r"\b(?:not|n['’]t) (?:\w+ )?(?:visible|seen|shown)\b|\b(?:is|are) not \w+\.|\bno (?:other|visible)\b"
)
# A pronoun with no noun phrase before it, or a word that picks one out of a group.
_LEANS = re.compile(
    r"\A(?:(?!(?:an?|the|some|two|three)\b)\S+ ){0,3}"
    r"(?:s?he|it|they|his|her|its|their|him|them|these|those|this)\b"
    r"|\A(?:one|both|each|all) (?:of|is|are|ha\w+)\b|\b(?:the (?:other|second|third|rest|same)|another)\b",
    re.IGNORECASE,
)
_COLOURS = rf"{COLOUR}(?:(?:,| and|, and) {COLOUR})*"
_COUNTED = re.compile(rf"\b({'|'.join(NUMBERS)}) (?:{_COLOURS} )?(\w+s|people|men|women|children)\b")
_EMPTY = (
    "in on background foreground scene set room middle center color image visible placed seen can be near"
)
_EMPTY_WORDS = frozenset(stems_of(" ".join([*FUNCTION_WORDS, _EMPTY, ".", ","])))
_SIDE = r"(?:(?:far|top|bottom|back|front|upper|lower) )?(?:left|right)"
_VAGUER = {
    rf"\AThe (\w+) (?:on|to) the {_SIDE}(?: side)? (?=is |has )": r"One \1 ",
    rf"\b(?:on|to|at) the {_SIDE} of\b": "beside",
    rf"\b(?:on|to|at|in) the {_SIDE} side of (?=the \w+ground)": "in ",
    rf"\b(on|to|at|in) the {_SIDE} (side|corner)\b": r"\1 one \2",
    rf"\b(?:on|to|towards?) the {_SIDE}(?=[.,])": "to one side",
    rf"\b(?:his|her|its) {_SIDE} (?=hand|arm|foot|leg)": "one ",
    rf"(?<![Tt]he )\b(?:{'|'.join(list(NUMBERS)[1:])})\b": "several",
}
_MOST_ITEMS = 5
_FURTHER_CLAUSE = re.compile(r"(?:,| and(?= (?:an?|the|some|has|is|it)\b)| (?:that|which|while)\b) .*")


def weaker(sentence: str) -> list[str]:
    """Forms that claim less: with no side and no count, and then only the first clause of that."""
    vague = sentence
    for pattern, words in _VAGUER.items():
        vague = re.sub(pattern, words, vague)
    verb = re.search(r"\b(?:is|are|has|have|with) (?:\S+ )+?\w", vague)
    further = verb and _FURTHER_CLAUSE.search(vague, verb.end())
    short = f"{vague[: further.start()]}." if further else vague
    is_whole = not re.search(
        rf"(?:\b(?:sign|text|between|both)|[\"“].*|(?<! is)(?<! are) {COLOUR})\.\Z", short
    )
    return [one for one in dict.fromkeys([vague, short if is_whole else vague]) if one != sentence]


def without_loop(sentence: str) -> str:
    """A long list runs on into guesses and repeats, so it keeps its first few items."""
    if sentence.count(", ") < _MOST_ITEMS:
        return sentence
    items = [*dict.fromkeys(one.removeprefix("and ") for one in sentence.rstrip(".").split(", "))]
    return f"{_joined(items[:_MOST_ITEMS])}."


def without_frame(sentence: str, is_alt_text: bool) -> str:
    """With no "A picture of". Alt text also does without "A close-up photo of"."""
    rest = (_ANY_FRAME if is_alt_text else _BARE_FRAME).sub("", _SEEN.sub("", sentence)) or sentence
    return sentence if rest == sentence else rest[:1].upper() + rest[1:]


def coherent(sentences: Sequence[str], passed: Sequence[bool]) -> list[int]:
    """The places of those that passed, less any that repeat, contradict, deny or lean on a dropped one."""
    kept: list[int] = []
    for place, sentence in enumerate(sentences):
        earlier = [sentences[one].lower() for one in kept]
        is_orphan = place > 0 and place - 1 not in kept and _LEANS.search(sentence)
        if passed[place] and not (
            is_orphan or _denies(sentence) or _repeats(sentence, earlier) or _contradicts(sentence, earlier)
        ):
            kept.append(place)
    return kept


def listing(nouns: Sequence[str]) -> str:
    """A last sentence, for objects that are surely there and that no other names."""
    return f"There {verb_of(nouns[0])} also {_joined(list(map(with_article, nouns)))}."


def _joined(items: Sequence[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def _denies(sentence: str) -> bool:
    """ "A man with no shirt" describes something, and "There are no people" nothing."""
    is_about_absence = re.search(r"\A(?:no|nothing|none)\b|\bthere (?:is|are)\b", sentence, re.IGNORECASE)
    return bool(_UNSEEN.search(sentence) or (is_about_absence and negated_spans(sentence)))


def _repeats(sentence: str, earlier: Sequence[str]) -> bool:
    """ "There is" must bring something new, and another sentence must at least join things anew."""
    content = {*stems_of(sentence)} - _EMPTY_WORDS
    known = [" ".join(earlier)] if re.search(r"\b[Tt]here (?:is|are)\b| is set ", sentence) else earlier
    return bool(earlier) and any(content <= {*stems_of(one)} for one in known)


def _contradicts(sentence: str, earlier: Sequence[str]) -> bool:
    """Another count of the same things, or another colour for "the" thing."""
    text, before = sentence.lower(), " ".join(earlier)
    counts = {noun: number for number, noun in _COUNTED.findall(before)}
    if "other" not in text and any(counts.get(noun, one) != one for one, noun in _COUNTED.findall(text)):
        return True
    for noun, colours in re.findall(rf"\bthe (\w+) (?:is|are) ({_COLOURS})", text):
        said = re.findall(rf"({_COLOURS}) {noun}\b|\bthe {noun} (?:is|are) ({_COLOURS})", before)
        if said and {*re.findall(COLOUR, colours)}.isdisjoint(re.findall(COLOUR, str(said))):
            return True
    return False
