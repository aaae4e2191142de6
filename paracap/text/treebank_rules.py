"""The rules of the COCO toolkit's tokenizer (Stanford's PTBTokenizer 3.4.1), as regular expressions.

At each place in a text the rule with the longest match wins, and the earlier of two equally long ones.
Case matters only where a pattern shows it: `_any_case` marks the words for which it does not.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Rule:
    """One kind of token. `before` must follow it, and counts towards the length of the match."""

    token: str
    before: str = ""
    spell: Callable[[str], str] = str


def _any_case(words: str) -> str:
    """A pattern for any of these words; longer ones come first, since `re` takes the first that fits."""
    return "(?i:" + "|".join(sorted(words.split(), key=len, reverse=True)) + ")"


def _capitalised(words: str) -> str:
    """A pattern for any of these words with its first letter as given, and the rest in any case."""
    return "(?:" + "|".join(f"{word[0]}(?i:{word[1:]})" for word in words.split()) + ")"


# `\w` holds these number signs and the planes beyond 16 bits, none of which are letters to Java.
_NOT_LETTERS = "²³¹¼-¾⁰⁴-⁹₀-₉⅐-ↂ①-⓿❶-➓\U00010000-\U0010ffff"
_LETTER = rf"[^\W\d_{_NOT_LETTERS}]"
_LETTER_OR_DIGIT = rf"[^\W_{_NOT_LETTERS}]"
# The marks that the toolkit keeps in a word. It drops others, such as those of Kannada, Sinhala and Khmer.
MARKS = (
    r"\u02c2-\u02c5\u02d2-\u02df\u02e5-\u036f\u0375\u0378-\u0379\u0384-\u0385\u03f6\u0483-\u0487"
    r"\u055a-\u055f\u0591-\u05bd\u05bf\u05c1-\u05c2\u05c4-\u05c5\u05c7\u0615-\u061a\u064b-\u065e\u0670"
    r"\u06d6-\u06e4\u06e7-\u06ed\u06fd-\u06fe\u070f\u0711\u0730-\u074c\u07a6-\u07b0\u07eb-\u07f3"
    r"\u0900-\u0903\u093c\u093e-\u094e\u0951-\u0955\u0962-\u0963\u0981-\u0983\u09bc\u09be-\u09c4"
    r"\u09c7-\u09c8\u09cb-\u09cd\u09d7\u09e2-\u09e3\u0a01-\u0a03\u0a3c\u0a3e-\u0a4f\u0a81-\u0a83\u0abc"
    r"\u0abe-\u0acf\u0b82\u0bbe-\u0bc2\u0bc6-\u0bc8\u0bca-\u0bcd\u0c01-\u0c03\u0c3e-\u0c56\u0d3e-\u0d44"
    r"\u0d46-\u0d48\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\u0eb1\u0eb4-\u0ebc\u0ec8-\u0ecd"
)
_ACCENT = rf"(?:[\xad{MARKS}]|&[aeiouAEIOU](?i:acute|grave|uml);)"
_WORD_PART = rf"(?:{_LETTER}|{_ACCENT})(?:{_LETTER_OR_DIGIT}|{_ACCENT})*"
_WORD = rf"{_WORD_PART}(?:[.!?]{_WORD_PART})*"

_APOSTROPHE = r"(?:['’\x92]|(?i:&apos;))"
_ANY_APOSTROPHE = r"(?:['’\x92`‘‛\x91]|(?i:&apos;))"
_CLITIC = rf"{_APOSTROPHE}(?i:[msd]|re|ve|ll)"
_NOT = rf"[nN]{_ANY_APOSTROPHE}[tT]"
_ELIDED_WORDS = _any_case("dunkin' somethin' ol' 'em 'till? 'cause 'n'? [ldj]' '[2-9]0s cap'n c'est")

_DOTTED_LETTERS = r"[A-Za-z](?:\.[A-Za-z])+"
_ACRONYM = rf"(?:(?i:(?:canada|sino|korean|eu|japan|non)-u\.s|u\.s\.-u\.(?:k|s\.s\.r))|{_DOTTED_LETTERS})"
_COMPOUND_PART = rf"(?:[dDoOlL]{_ANY_APOSTROPHE}{_LETTER_OR_DIGIT})?{_LETTER_OR_DIGIT}+"
_COMPOUND = rf"{_COMPOUND_PART}(?:[-_\u058a\u2010\u2011]{_COMPOUND_PART})*"
_DOTTED_COMPOUND = rf"[A-Za-z0-9][A-Za-z0-9.,\xad]*(?:-(?:{_DOTTED_LETTERS}\.|[A-Za-z0-9\xad]+))+"
_JOINED_CAPITALS = r"[A-Z]+(?:(?:(?i:&amp;)|[+&])[A-Z]+)+"
_SLASH_PART = r"[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}"
_PAUSE = "[,;:、]"

_NAME = r"[A-Za-z][A-Za-z0-9_:.-]*"
_ATTRIBUTE = rf"""{_NAME}(?: *= *(?:'[^']*'|"[^"]*"))?"""
_MARKUP = rf"<(?:[!?][A-Za-z-][^>]*|{_NAME}(?: +{_ATTRIBUTE})* */?|/{_NAME}) *>"
_URL_PATH = r'[^ "<>|(){}]+[^ "<>|.!?(){},-]'
_FILE_TYPES = _any_case(
    "bat bmp c cgi class cpp dll docx? exe gif gz h html? jar java jpe?g mov mp3 pdf php pl png ppt ps py "
    "sql tar txt wav x xml zip"
)
_FILE_PART = rf"(?:{_LETTER_OR_DIGIT}|{_ACCENT})+"

# These keep their full stop even when one letter is run into it, as in "etc.a".
_FINAL_ABBREVIATIONS = "|".join(
    [
        _any_case(
            "jan feb mar apr jun jul aug sep sept oct nov dec mon tue tues wed thu thurs fri "
            "ala ariz calif colo conn ct dak fla ga ind kan kans ky md mich minn mo mont neb nev okla penn "
            "tenn va vt wis wisc wyo assn bancorp bhd co corp cos inc intl ltd plc rt sys univ "
            r"al bldg blvd bros ed\.d esq est etc ext jr ph\.d rd seq sq sr tel"
        ),
        _capitalised("Ark Az Del Ill La Mass Miss Ore Pa Tex Wash"),  # in lower case they are words
        "(?i:pp?t)[ye](?i:s?)",
    ]
)
_OTHER_ABBREVIATIONS = "|".join(
    [
        _ACRONYM,
        _any_case(
            "adj adm adv alex assoc asst atty attys ave brig capt cf cie cmdr col comdr cpl dept det dr drs "
            "elec ens ft gen gov govs hon insp invt jos lieut lt maj messrs mlle mme mr mrs ms msgr mt natl "
            "pfc ph pres prof profs pvt rep reps rev sen sens sfc sgt spc st ste supt supts treas vs wm"
        ),
        "[mM][ft][gG]",
        "[A-Za-z]",
    ]
)
_ABBREVIATIONS_BEFORE_NUMBERS = _any_case("art ca fig figs no nos op pp prop")
_SENTENCE_OPENERS = _capitalised(
    r"A About According Additionally After An As At But Earlier He Her Here However If In It Last Many More "
    r"Mr\. Ms\. Now Once One Other Our She Since So Some Such That The Their Then There These They This We "
    "What When While Yet You"
)

_SPLIT_WORDS = _any_case("cannot gonna wanna gotta lemme gimme")

# A short cut past the rules for most words: letters, perhaps a comma or a full stop to drop, and a space.
PLAIN_WORD = (
    rf"(?!{_SPLIT_WORDS}|(?=[A-Za-z]+\.)(?:{_FINAL_ABBREVIATIONS}|{_OTHER_ABBREVIATIONS}|"
    rf"{_ABBREVIATIONS_BEFORE_NUMBERS})\.)([A-Za-z]+)(?:,|\.(?! \.))? +"
)

_SYMBOLS = (
    r"[%&+/<=>\\^|~\xa1\xa5-\xa9\xac\xae-\xb1\xb4\xb6-\xb8\xbf×÷\u2016\u2017\u2020-\u2023\u2030-\u2038\u203b"
    r"\u203e-\u2042\u2044\u207a-\u207e\u208a-\u208e\u20a4\u2100-\u214f\u2155-\u215e\u2190-\u2bff\u3001\u3002"
    r"\u3012\u30fb\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff65\uffe0\uffe1\uffe5\uffe6"
    r"\u037e\u0387\u0589\u05be\u05c0\u05c3\u05c6\u05f3\u05f4\u0600-\u0603\u0606-\u060c\u0614\u061b\u061e"
    r"\u061f\u066a\u066d\u06d4\u0700-\u070d\u07f6-\u07f8\u0964\u0965\u0e3f\u0e4f\u1fbd]"
)
_BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_SIGNS = {"¢": "cents", "£": "#", "¤": "$", "€": "$", "₠": "$", "\x80": "$", "&lt;": "<", "&gt;": ">"}
_FRACTIONS = {"¼": "1/4", "½": "1/2", "¾": "3/4", "⅓": "1/3", "⅔": "2/3"}
_RESPELT = _BRACKETS | _SIGNS | _FRACTIONS | {"&amp;": "&"}
_PLAIN_QUOTES = str.maketrans(
    dict.fromkeys("’›\x92", "'")
    | dict.fromkeys("‘‛‹\x91", "`")
    | dict.fromkeys("“«\x93", "``")
    | dict.fromkeys("”»\x94", "''")
)


def _plain_quotes(token: str) -> str:
    return token.replace("&apos;", "'").translate(_PLAIN_QUOTES)


def _without_soft_hyphens(token: str) -> str:
    return token.replace("\xad", "")


def _plain_ampersands(token: str) -> str:
    return re.sub("(?i)&amp;", "&", token)


def _named_parentheses(token: str) -> str:
    return token.replace("(", "-lrb-").replace(")", "-rrb-")


def _dropped(token: str) -> str:
    return ""


RULES = (
    Rule(r"(?i:c\+\+|[cf]#)"),
    Rule("(?i:can(?=not)|gon(?=na)|wan(?=na)|got(?=ta)|lem(?=me)|gim(?=me))", before="(?i:not|na|ta|me)"),
    Rule("'[tT]", before="(?i:is|was)"),
    Rule(_MARKUP),
    Rule("(?i:" + "|".join(map(re.escape, _RESPELT)) + ")", spell=lambda sign: _RESPELT[sign.lower()]),
    Rule("&(?i:md|mdash|ndash|nbsp|quot);", spell=_dropped),
    Rule("&(?i:ht|tl|ur|lr|qc|ql|qr|odq|cdq|#[0-9]+);"),
    # Words, and what is split from their ends.
    Rule(_WORD, before=_CLITIC, spell=_without_soft_hyphens),
    Rule(r"[A-Za-z\xad]*[A-MO-Za-mo-z]\xad*", before=_NOT, spell=_without_soft_hyphens),
    Rule(_WORD, spell=_without_soft_hyphens),
    Rule(_ELIDED_WORDS.replace("'", _APOSTROPHE)),
    Rule(_any_case(r"cont'd\.? nor'easter c'mon e'er s'mores ev'ry li'l nat'l")),
    Rule(f"[oO]{_ANY_APOSTROPHE}[oO]"),
    Rule(f"[A-HJ-XZn]{_ANY_APOSTROPHE}{_LETTER}{{2,}}"),
    Rule(f"{_LETTER}+[aeiouyAEIOUY]{_ANY_APOSTROPHE}[aeiouA-Z]{_LETTER}*"),
    Rule(f"[yY]{_APOSTROPHE}", before=_LETTER),
    # Addresses.
    Rule(f"(?i:https?)://{_URL_PATH}"),
    Rule(rf'(?i:www)\.(?:[^ "<>|.!?(){{}},]+\.)+[a-zA-Z]{{2,4}}(?:/{_URL_PATH})?'),
    Rule(rf"""(?:[^ "`'<>|.!?(){{}},-_$]+\.)+(?i:com|net|org|edu)(?:/{_URL_PATH})?"""),
    Rule(r'(?:<|&lt;)?[a-zA-Z0-9][^ "<>|(){}]*@(?:[^ "<>|(){}.]+\.)*[^ "<>|(){}.]+>?'),
    Rule(rf"@[a-zA-Z_][a-zA-Z_0-9]*|#(?:{_LETTER}|{_ACCENT})+"),
    Rule(f"{_CLITIC}|{_NOT}", before="[^A-Za-z]", spell=_plain_quotes),
    # Numbers.
    Rule(r"\d{1,2}[-/]\d{1,2}[-/]\d{2,4}"),
    Rule(r"[-+]?(?:\d*(?:[.:,\xad\u066b\u066c]\d+)+|\d+)", spell=_without_soft_hyphens),
    Rule("[⁺⁻₊₋]?(?:[⁰¹²³⁴-⁹]+|[₀-₉]+)"),
    Rule(r"(?:\d{1,4}[- ])?\d{1,4}(?:\\?/|⁄)\d{1,4}"),
    Rule(
        _any_case(r"-[lr][rcs]b- c\.d\.s pro- anti- s&(?:amp;)?p-500 s&(?:amp;)?ls"), spell=_plain_ampersands
    ),
    Rule(rf"{_SLASH_PART}(?:\\?/{_SLASH_PART}){{1,2}}"),
    Rule(r"[A-Z]*\$"),
    # Full stops that belong to their word.
    Rule(r"[A-Za-z](?=\.)", before=rf"\. +(?:{_SENTENCE_OPENERS}|{_MARKUP}) "),
    Rule(rf"(?:{_FINAL_ABBREVIATIONS})\.", before=".."),
    Rule(rf"(?:{_OTHER_ABBREVIATIONS})\."),
    Rule(_ACRONYM, before=" "),
    Rule(rf"{_ABBREVIATIONS_BEFORE_NUMBERS}\.", before=r" ?\d"),
    Rule(f"{_APOSTROPHE}[0-9][0-9]", before=" "),
    Rule(rf"{_FILE_PART}(?:\.{_FILE_PART})*\.{_FILE_TYPES}", before="[ .?!,]"),
    Rule(rf"{_WORD}\.", before=_PAUSE, spell=_without_soft_hyphens),
    # Telephone numbers and smileys.
    Rule(
        r"(?:\([0-9]{2,3}\) ?|\+{0,2}(?:[0-9]{2,4}[- ])?[0-9]{2,4}[- ])[0-9]{3,4}[- ]?[0-9]{3,5}",
        spell=_named_parentheses,
    ),
    Rule(r"(?:\+{0,2}[0-9]{2,4}\.)?[0-9]{2,4}\.[0-9]{3,4}\.[0-9]{3,5}"),
    Rule(r"[<>]?[:;=][-o*']?[()DPdpO\\{@|\[\]]", before="[^A-Za-z0-9]", spell=_named_parentheses),
    Rule(
        r"[-^x=~<>']_[-^x=~<>']|\([-^x=~<>'][_.]?[-^x=~<>']\)|\([\^x=~<>']-[\^x=~<>'`]\)",
        spell=_named_parentheses,
    ),
    # Runs of punctuation. Long ones are tokens that the toolkit does not drop.
    Rule("-+", spell=lambda dashes: dashes if len(dashes) > 4 else ""),
    Rule(r"\.{3,5}|(?:\. ){2,4}\.", spell=_dropped),
    Rule(r"@+|#+|_+|\*+|(?:\\\*){1,3}|[?!]+|<<|>>"),
    # Hyphenated words.
    Rule(rf"{_DOTTED_COMPOUND}\.", before=_PAUSE, spell=_without_soft_hyphens),
    Rule(_DOTTED_COMPOUND, spell=_without_soft_hyphens),
    Rule(rf"{_COMPOUND}\.", before=_PAUSE),
    Rule(_COMPOUND),
    Rule(rf"{_JOINED_CAPITALS}\.", before=_PAUSE, spell=_plain_ampersands),
    Rule(_JOINED_CAPITALS, spell=_plain_ampersands),
    # Quotes and symbols.
    Rule("'", before="[A-Za-z][^ ]"),
    Rule(f"{_CLITIC}|{_NOT}", spell=_plain_quotes),
    Rule(rf"''|[`‘’‚‛“”„‟‹›«»\x91-\x94]{{1,2}}|{_APOSTROPHE}", spell=_plain_quotes),
    Rule(_SYMBOLS),
)
