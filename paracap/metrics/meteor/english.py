"""METEOR's English: its `-norm` tokens, function words, stems and WordNet's synonyms."""

import re
import zipfile
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib import resources

JAR = "meteor/meteor-1.5.jar"

_LETTER = "a-zA-ZÀ-ÖØ-öø-ž\u0400-\u0527\u1d00-\u1d7f\ua640-\ua66e\ua67e-\ua697"
_ALNUM = f"0-9{_LETTER}"
# In this order. Two matches of a rule never share a character, so "a-b-c" keeps its second hyphen.
_RULES = (
    (rf"([^{_ALNUM}\s.'`‘’,-])", r" \1 "),
    (r"\.{2,}", r" \g<0> "),
    ("([^0-9]),([^0-9])", r"\1 , \2"),
    ("([0-9]),([^0-9])", r"\1 , \2"),
    ("([^0-9]),([0-9])", r"\1 , \2"),
    ("[`‘’]", "'"),
    ("[“”]|''", ' " '),
    ("--|–", "-"),
    (f"([{_ALNUM}.])-([{_ALNUM}])", r"\1 \2"),
    (f"([^{_LETTER}])'([^{_LETTER}])", r"\1 ' \2"),
    (f"([^{_ALNUM}])'([{_LETTER}])", r"\1 ' \2"),
    (f"([{_LETTER}])'([^{_LETTER}])", r"\1 ' \2"),
    (f"([{_LETTER}])'([{_LETTER}])", r"\1 '\2"),
    ("([0-9])'(s)", r"\1 '\2"),
)
# WordNet's endings of nouns, verbs and adjectives, each with what replaces it in the base form.
_ENDINGS = "s: ses:s xes:x zes:z ches:ch shes:sh men:man ies:y es:e es: ed:e ed: ing:e ing: "
_ENDINGS += "er: est: er:e est:e"


def toolkit_file(name: str) -> str:
    """The path of a file inside the installed pycocoevalcap."""
    return str(resources.files("pycocoevalcap").joinpath(name))


class English:
    def __init__(self) -> None:
        from snowballstemmer.english_stemmer import EnglishStemmer  # NLTK's differs, as on "realization"

        self.stem = lru_cache(1 << 16)(lambda word: EnglishStemmer().stemWord(word))
        self.synsets = lru_cache(1 << 16)(self._synsets)
        names = ["function/english.words", "nonbreaking/english.prefixes"]
        names += ["synonym/english.synsets", "synonym/english.exceptions"]
        with zipfile.ZipFile(toolkit_file(JAR)) as jar:
            words, prefixes, synsets, exceptions = (jar.read(name).decode().splitlines() for name in names)
        self.function_words = frozenset(words)
        self._is_only_before_numbers = {line.split()[0]: "#NUMERIC" in line for line in prefixes if line}
        self._synsets_of = dict(zip(synsets[::2], synsets[1::2], strict=True))
        self._bases_of: dict[str, list[str]] = {}
        for base, forms in zip(exceptions[::2], exceptions[1::2], strict=True):
            for form in forms.split():
                self._bases_of.setdefault(form, []).append(base)

    def normalize(self, tokens: Sequence[str]) -> list[str]:
        text = f" {' '.join(tokens)} "
        if not re.search(f"[^{_ALNUM} ]", text):  # the common case, without the rules
            return text.lower().split()
        for pattern, replacement in _RULES:
            text = re.sub(pattern, replacement, text)
        words = text.split()
        return " ".join(map(self._detach_stop, words, [*words[1:], ""])).lower().split()

    def _detach_stop(self, word: str, following: str) -> str:
        """An acronym loses its full stops, and an abbreviation keeps its own."""
        if not word.endswith(".") or not word.strip("."):
            return word
        if "." in word[:-1] and re.search(f"[{_LETTER}]", word):
            return word.replace(".", "")
        only_before_numbers = self._is_only_before_numbers.get(word[:-1])
        is_kept = re.match("[a-z0-9]" if only_before_numbers else "[a-z]", following)
        return word if is_kept or only_before_numbers is False else f"{word[:-1]} ."

    def _synsets(self, word: str) -> list[str]:
        """Those of the word, and of its base form."""
        bases = self._bases_of.get(word, [])
        if not bases and len(word) > 2 and not word.endswith("ss"):
            rules = (rule.split(":") for rule in _ENDINGS.split())
            guesses = (word.removesuffix(old) + new for old, new in rules if word.endswith(old))
            bases = [guess for guess in guesses if guess in self._synsets_of][:1]
        return [synset for form in (word, *bases) for synset in self._synsets_of.get(form, "").split()]


english = cache(English)
