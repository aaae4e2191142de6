"""The Transformer's layers. PyTorch's own keep no key-value cache."""

import math
from typing import NamedTuple

from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from paracap.models.layers.linear import Linear
from paracap.models.layers.regions import at_mask

CACHE_GROWTH = 16  # tokens


class KeysValues(NamedTuple):
    keys: Tensor  # [B, heads, T, H / heads]
    values: Tensor


class Cache(KeysValues):
    """The keys and values of the tokens so far, with room to spare."""

    @classmethod
    def empty(cls, like: Tensor) -> "Cache":
        return cls(like[:, :, :0], like[:, :, :0])

    def written(self, place: int, new: KeysValues) -> "Cache":
        """The cache with one token's `new` at `place`. Earlier places stay as they are."""
        cache = self
        if place == self.keys.shape[2]:
            cache = Cache(*(nn.functional.pad(part, (0, 0, 0, CACHE_GROWTH)) for part in self))
        cache.keys[:, :, place], cache.values[:, :, place] = new.keys[:, :, 0], new.values[:, :, 0]
        return cache


class Attention(nn.Module):
    def __init__(self, size: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = Linear(size, size)
        self.key_value = Linear(size, 2 * size, bias=False)
        self.output = Linear(size, size)

    def split_heads(self, hidden: Tensor, mask: Tensor | None) -> Tensor:
        """[B, heads, T, H / heads] from the real tokens of `mask` [B, T], or from one token a row."""
        padded = hidden[:, None] if mask is None else at_mask(hidden, mask)
        return padded.unflatten(2, (self.heads, -1)).transpose(1, 2)

    def keys_values(self, hidden: Tensor, mask: Tensor | None = None) -> KeysValues:
        return KeysValues(*(self.split_heads(part, mask) for part in self.key_value(hidden).chunk(2, 1)))

    def forward(self, hidden: Tensor, mask: Tensor, to: KeysValues, visible: Tensor | None) -> Tensor:
        """[N, H]. `visible` [B, keys] masks the keys; without it, a token sees those up to itself."""
        mixed = scaled_dot_product_attention(
            self.split_heads(self.query(hidden), mask),
            *to,
            attn_mask=None if visible is None else visible[:, None, None],
            is_causal=visible is None,
        )
        return self.output(mixed.transpose(1, 2).flatten(2)[mask])

    def among(self, hidden: Tensor, mask: Tensor) -> Tensor:
        """Self-attention among the real tokens of a padded `hidden` [B, T, H]."""
        if mask.is_cpu:
            real = hidden[mask]
            return at_mask(self(real, mask, self.keys_values(real, mask), mask), mask)
        # Finding the real tokens would make the host wait for the device.
        parts = (self.query(hidden), *self.key_value(hidden).chunk(2, 2))
        query, keys, values = (part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in parts)
        mixed = scaled_dot_product_attention(query, keys, values, attn_mask=mask[:, None, None])
        return self.output(mixed.transpose(1, 2).flatten(2))

    def for_one_token(self, hidden: Tensor, to: KeysValues, visible: Tensor) -> tuple[Tensor, Tensor]:
        """The same for `hidden` [B, H], and the weights [B, keys] averaged over the heads."""
        query = self.split_heads(self.query(hidden), None)
        scores = query @ to.keys.mT / math.sqrt(query.shape[3])
        weights = scores.masked_fill(~visible[:, None, None], -math.inf).softmax(3)
        return self.output((weights @ to.values).flatten(1)), weights[:, :, 0].mean(1)


def feed_forward(size: int) -> nn.Sequential:
    return nn.Sequential(nn.LayerNorm(size), Linear(size, 4 * size), nn.ReLU(), Linear(4 * size, size))


class EncoderLayer(nn.Module):
    def __init__(self, size: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(size)
        self.to_regions = Attention(size, heads)
        self.feed_forward = feed_forward(size)
        self.dropout = nn.Dropout(dropout)

    def forward(self, hidden: Tensor, mask: Tensor) -> Tensor:
        """`hidden` holds the real regions of `mask` [B, R]."""
        normed = self.norm(hidden)
        regions = self.to_regions.keys_values(normed, mask)
        hidden = hidden + self.dropout(self.to_regions(normed, mask, regions, mask))
        return hidden + self.dropout(self.feed_forward(hidden))


class DecoderLayer(nn.Module):
    def __init__(self, size: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.words_norm = nn.LayerNorm(size)
        self.to_words = Attention(size, heads)
        self.regions_norm = nn.LayerNorm(size)
        self.to_regions = Attention(size, heads)
        self.feed_forward = feed_forward(size)
        self.dropout = nn.Dropout(dropout)

    def forward(self, hidden: Tensor, mask: Tensor, regions: KeysValues, region_mask: Tensor) -> Tensor:
        """`hidden` [N, H] holds the real tokens of `mask` [B, L]; only the attention sees padding."""
        normed = self.words_norm(hidden)
        words = self.to_words.keys_values(normed, mask)
        hidden = hidden + self.dropout(self.to_words(normed, mask, words, None))
        hidden = hidden + self.dropout(self.to_regions(self.regions_norm(hidden), mask, regions, region_mask))
        return hidden + self.dropout(self.feed_forward(hidden))

    def step(
        self, hidden: Tensor, regions: KeysValues, region_mask: Tensor, cache: Cache, filled: Tensor
    ) -> tuple[Tensor, Cache, Tensor]:
        """One token, `hidden` [B, H], which takes the last place of `filled`."""
        normed, count = self.words_norm(hidden), filled.shape[1]
        cache = cache.written(count - 1, self.to_words.keys_values(normed))
        so_far = KeysValues(cache.keys[:, :, :count], cache.values[:, :, :count])
        hidden = hidden + self.dropout(self.to_words.for_one_token(normed, so_far, filled)[0])
        attended, attention = self.to_regions.for_one_token(self.regions_norm(hidden), regions, region_mask)
        hidden = hidden + self.dropout(attended)
        return hidden + self.dropout(self.feed_forward(hidden)), cache, attention
