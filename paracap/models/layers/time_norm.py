"""Time Normalization (Bypass, Eqs. 5-7)."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

TimeNormForm = Literal["prior", "printed", "none"]
EPSILON = 1e-5


class Moments(NamedTuple):
    """The running statistics over a paragraph's sentences."""

    seen: Tensor  # [B, 1]
    mean: Tensor  # [B, H]
    variance: Tensor  # [B, H]


class TimeNorm(nn.Module):
    """Normalises a vector by the mean and variance of its values up to this sentence.

    As "printed", the first value is its own mean, so every image gets the same first output. "prior"
    counts one observation of mean 0 and variance 1 before it. "none" changes nothing.
    """

    def __init__(self, size: int, form: TimeNormForm = "prior") -> None:
        super().__init__()
        self.size = size
        self.form = form
        if form != "none":
            self.gamma = nn.Parameter(torch.ones(size))
            self.beta = nn.Parameter(torch.zeros(size))

    def start(self, like: Tensor) -> Moments:
        zeros = like.new_zeros(len(like), self.size)
        return Moments(zeros[:, :1] + (self.form == "prior"), zeros, zeros + 1)

    def forward(self, value: Tensor, before: Moments) -> tuple[Tensor, Moments]:
        if self.form == "none":
            return value, before
        count = before.seen + 1
        mean = before.mean + (value - before.mean) / count  # Eq. 6
        variance = before.seen / count * (before.variance + (before.mean - value) ** 2 / count)  # Eq. 7
        normalised = self.gamma * (value - mean) * (variance + EPSILON).rsqrt() + self.beta  # Eq. 5
        return normalised, Moments(count, mean, variance)
