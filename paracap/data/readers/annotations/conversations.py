"""Chats, as vision-language models are tuned on: LLaVA's, ShareGPT's and OpenAI's turns."""

from collections.abc import Mapping
from typing import Any

_SPEAKER_KEYS = ("from", "role")
_CONTENT_KEYS = ("value", "content")
_ASSISTANTS = ("gpt", "assistant", "model", "bot", "chatgpt", "ai")


def is_turn(value: Any) -> bool:
    return isinstance(value, Mapping) and all(value.keys() & keys for keys in (_SPEAKER_KEYS, _CONTENT_KEYS))


def answer_in(turn: Mapping[Any, Any]) -> list[Any]:
    """The turn's text if it is the assistant's, and otherwise nothing."""
    speaker, content = (
        next(turn[key] for key in keys if key in turn) for keys in (_SPEAKER_KEYS, _CONTENT_KEYS)
    )
    if str(speaker).lower() not in _ASSISTANTS:
        return []
    if isinstance(content, list):  # Parts, of which some are images.
        parts = (part.get("text") if isinstance(part, Mapping) else part for part in content)
        content = " ".join(part for part in parts if isinstance(part, str))
    return [content]
