"""Where an English text says that something is not there. It may be as typed, or a tokenizer's words."""

import re

# What a negation does not reach past: the dog of "no leash on the dog" is there.
_STOPS = """a an the this that these those his her its their one two three four five several many some only
    just and or nor but yet while as so because though although except besides than who which where there it
    he she they is are was were be been can could has have had do does appear appears seem seems
    in on at to by for from with near next behind beside under over above below around across along inside
    outside between into onto against through up down off out"""
_WORD = rf"(?!(?:{'|'.join(_STOPS.split())})\b(?!-))[\w-]+"
# A noun phrase. After its first word, one in -ing is a verb: "no people walking dogs".
_THING = rf"(?:an? )?{_WORD}(?: (?![a-z]+ing\b){_WORD}){{0,3}}"
_CUE = r"no|without|neither|nor|lack(?:s|ing)?|(?:absence|lack|devoid|free|empty|instead) of|rather than"
_NOT = rf"(?:not|cannot|never|\w*n['’]t)(?: (?:appear|seem) to)?(?: have| be| {_WORD})?"
_BEFORE = rf"\b(?:{_CUE}|{_NOT}) {_THING}(?:(?:, {_THING})*,? n?or {_THING})*"
_AFTER = r"\b\w+ (?:is|are)\s*(?:(?:not|n['’]t) (?:visible|present|seen|shown)|absent)\b"
_NEGATED = re.compile(f"{_BEFORE}|{_AFTER}".replace(" ", r"\s+"), re.IGNORECASE)


def negated_spans(text: str) -> list[tuple[int, int]]:
    """Such as "no people or cars", "is not wearing a tie" and "the driver is not visible"."""
    return [found.span() for found in _NEGATED.finditer(text)]
