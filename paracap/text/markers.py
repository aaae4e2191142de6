"""What models and their tokenizers write around a text, and is no part of it."""

import re

# A chat template may have opened the reasoning, and a limit on tokens may have cut it off.
_REASONING = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*", re.DOTALL | re.IGNORECASE)
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")  # in text that was copied from a terminal
_NAMES = "s|bos|sos|eos|start|end|pad|cls|sep|answer|image|(?:start|end)_of_[a-z]+"
_MARKER = re.compile(
    rf"(?<!\s)(?:\s*+(?:</?(?:{_NAMES})>|<[|｜][\w▁]+[|｜]>|\[(?:bos|eos|start|end|pad|cls|sep)\]|\b(?:start|end)seq\b))+\s*",
    re.IGNORECASE,
)


def without_reasoning(text: str) -> str:
    return _REASONING.sub("", text)


def without_markers(text: str) -> str:
    """`<unk>` stays, since it stands for a word. A text that has no markers is not changed."""
    if not re.search(r"[<\[]|seq", text):  # the common case, without the patterns
        return text
    bare = _MARKER.sub(" ", without_reasoning(_COLOUR_CODE.sub("", text)))
    return text if bare == text else bare.strip()
