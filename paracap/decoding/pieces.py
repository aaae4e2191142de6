"""A sub-word tokenizer's pieces as tensors, so that decoders can count and compare words on the device."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from paracap.data.tokenizer import letters_of
from paracap.text.vocabulary import END

_BASE = 0x100000001B3  # odd, so that its powers never vanish modulo 2^64


class Pieces(NamedTuple):
    """[V] each. A word's code is a hash of its letters, and so the same however it is split or cased."""

    spaced: Tensor  # white space stands in front
    has_letters: Tensor
    code: Tensor  # of the piece's letters
    shift: Tensor  # a word that goes on with this piece has the code `before * shift + code`
    canonical: Tensor  # one id for all pieces that differ only in case and white space
    variants: Tensor  # [V, K] the pieces that have this canonical id and letters, padded with END

    @classmethod
    def of(cls, pieces: Sequence[str]) -> "Pieces":
        letters = list(map(letters_of, pieces))
        first: dict[str, int] = {}
        canonical = [
            first.setdefault(piece.strip().casefold(), token) if _is_text(piece) else token
            for token, piece in enumerate(pieces)
        ]
        codes = [_hash(own) if "\ufffd" not in own else token for token, own in enumerate(letters)]
        shifts = [pow(_BASE, len(own), 2**64) for own in letters]
        variants: list[list[int]] = [[] for _ in pieces]
        for token, own in enumerate(letters):
            if own:
                variants[canonical[token]].append(token)
        most = max(map(len, variants))
        return cls(
            torch.tensor([piece[:1].isspace() for piece in pieces]),
            torch.tensor(list(map(bool, letters))),
            torch.from_numpy(np.array(codes, np.uint64).view(np.int64)),
            torch.from_numpy(np.array(shifts, np.uint64).view(np.int64)),
            torch.tensor(canonical),
            torch.from_numpy(np.array([own + [END] * (most - len(own)) for own in variants], np.int64)),
        )


def _is_text(piece: str) -> bool:
    """Only its id tells one part of a letter's bytes from another."""
    return bool(piece.strip()) and "\ufffd" not in piece


def _hash(letters: str) -> int:
    code = 0
    for letter in letters:
        code = (code * _BASE + ord(letter)) % 2**64
    return code
