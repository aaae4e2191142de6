"""Decoding with a frozen Llama and its LoRA adapter on a CPU. Its plain version is `hub.LanguageModel`.

A layer is four products with weights that were joined and packed once. The residual stream and attention
are in float32, whatever the weights' precision.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, rms_norm, scaled_dot_product_attention, silu

from paracap import fbgemm, onednn
from paracap.models.kernels.switch import is_tuned, pass_cache

_ROWS = 32  # for the choice of a layout
_BLOCK = 32  # tokens that the cache grows by

Product = Callable[[Tensor], Tensor]

# By language model: a stamp of its weights, and their packed form.
_packed: WeakKeyDictionary[nn.Module, tuple[list, list[Product]]] = WeakKeyDictionary()


def fastest_decoder(language: Any) -> Any:
    """The fused version of a `LanguageModel` within a tuned pass, or else the model itself."""
    if not is_tuned() or torch.is_grad_enabled() or language.training:
        return language
    known = pass_cache()
    if language not in known:
        config = language.decoder.config
        fits = (
            config.model_type == "llama"
            and config.hidden_act == "silu"
            and not (config.attention_bias or config.mlp_bias or language.head.bias is not None)
        )
        known[language] = FusedLlama(language) if fits and onednn.supports(language.head.weight) else language
    return known[language]


class Cache(NamedTuple):
    """Each row fills its own places from the left, so an END leaves no gap."""

    layers: list[Tensor]  # [B, 2 × key heads, places, d] the keys, and then the values
    lengths: Tensor  # [B]


class _Projection:
    """Linear layers that read the same input, as one. `order` is that of its outputs."""

    def __init__(self, product: Product, layers: list[Any], order: Tensor | slice) -> None:
        self.product, self.dtype, self.down = product, layers[0].weight.dtype, None
        if hasattr(layers[0], "lora_A"):  # Merged into bfloat16 weights, much of it would be rounded away.
            self.down = torch.cat([layer.lora_A.default.weight for layer in layers]).to(self.dtype).T
            ups = (layer.lora_B.default.weight * layer.scaling["default"] for layer in layers)
            self.up = torch.block_diag(*ups)[order].to(self.dtype).T

    def __call__(self, inputs: Tensor) -> Tensor:
        inputs = inputs.to(self.dtype)
        outputs = self.product(inputs)
        return outputs if self.down is None else outputs.addmm_(inputs @ self.down, self.up)


class FusedLlama:
    """It lives for one pass, in which the adapter does not change."""

    def __init__(self, language: Any) -> None:
        self.decoder, config = language.decoder, language.decoder.config
        self.heads, self.key_heads = config.num_attention_heads, config.num_key_value_heads
        self.epsilon = config.rms_norm_eps
        groups = [group for layer in self.decoder.layers for group in _groups(layer)] + [[language.head]]
        # RoPE turns a head's values i and i + d/2 together. Side by side, they are one complex number.
        heads = torch.arange(sum(one.out_features for one in groups[0])).view(-1, 2, config.head_dim // 2)
        rotated = self.heads + self.key_heads
        paired = torch.cat([heads[:rotated].mT.flatten(), heads[rotated:].flatten()])
        orders: list[Any] = [paired, *[slice(None)] * 3] * len(self.decoder.layers) + [slice(None)]
        *projections, self.head = map(_Projection, _products(language, groups, orders), groups, orders)
        self.layers = [
            (layer.input_layernorm.weight.float(), layer.post_attention_layernorm.weight.float(), *own)
            for layer, *own in zip(self.decoder.layers, *[iter(projections)] * 4, strict=True)
        ]

    @torch.autocast("cpu", enabled=False)
    def prefill(self, prefix: Tensor) -> tuple[Tensor, Cache]:
        count, length = prefix.shape[:2]
        rotation = self._rotation(torch.arange(length))
        shape = (count, 2 * self.key_heads, length + -length % _BLOCK, 2 * rotation.shape[2])
        cache = Cache(
            [torch.zeros(shape, dtype=torch.float32) for _ in self.layers], torch.full((count,), length)
        )
        last = []
        for row, hidden in enumerate(prefix):  # one image's activations stay in the CPU's cache
            hidden = hidden.to(torch.float32, copy=True)
            for layer, kept in zip(self.layers, cache.layers, strict=True):
                queries, new = (part.transpose(0, 1) for part in self._project(layer, hidden, rotation))
                kept[row, :, :length] = new
                keys, values = new[None].chunk(2, 1)
                attended = scaled_dot_product_attention(
                    queries[None], keys, values, is_causal=True, enable_gqa=True
                )
                self._finish(layer, hidden, attended[0].transpose(0, 1).flatten(1))
            last.append(hidden[-1])
        return self._norm(torch.stack(last), self.decoder.norm.weight.float()), cache

    @torch.autocast("cpu", enabled=False)
    def extend(self, cache: Cache, embedded: Tensor, is_token: Tensor) -> tuple[Tensor, Cache]:
        layers, lengths = cache
        if lengths.max() == layers[0].shape[2]:
            for number, kept in enumerate(layers):  # in place, so that the cache is never held twice
                layers[number] = pad(kept, (0, 0, 0, _BLOCK))
        hidden, rows = embedded.to(torch.float32, copy=True), torch.arange(len(lengths))
        rotation = self._rotation(lengths)
        unseen = torch.arange(layers[0].shape[2]) > lengths[:, None, None, None]
        mask = hidden.new_zeros(unseen.shape).masked_fill_(unseen, -torch.inf)
        for layer, kept in zip(self.layers, layers, strict=True):
            queries, kept[rows, :, lengths] = self._project(layer, hidden, rotation)
            # The queries that share a key head stand as a sequence, so that its cache is read once.
            grouped = queries.unflatten(1, (self.key_heads, -1))
            keys, values = kept.chunk(2, 1)
            attended = scaled_dot_product_attention(grouped, keys, values, mask)
            self._finish(layer, hidden, attended.flatten(1))
        return self._norm(hidden, self.decoder.norm.weight.float()), Cache(layers, lengths + is_token)

    def _rotation(self, positions: Tensor) -> Tensor:
        """[n, heads + 2 × key heads, d/2] RoPE's complex factors, which are 1 for the values."""
        cos, sin = self.decoder.rotary_emb(torch.empty(0, dtype=torch.float32), positions[None])
        turn = torch.complex(cos, sin)[0, :, None].chunk(2, 2)[0]
        return pad(turn.expand(-1, self.heads + self.key_heads, -1), (0, 0, 0, self.key_heads), value=1)

    def _project(self, layer: tuple, hidden: Tensor, rotation: Tensor) -> tuple[Tensor, ...]:
        """The queries [n, heads, d], and the keys with the values [n, 2 × key heads, d]."""
        norm, _, to_heads, *_ = layer
        heads = to_heads(self._norm(hidden, norm)).float().view(*rotation.shape[:2], -1)
        heads.view(torch.complex64).mul_(rotation)
        return heads.split_with_sizes([self.heads, 2 * self.key_heads], 1)

    def _finish(self, layer: tuple, hidden: Tensor, attended: Tensor) -> None:
        """Add the attention's output to `hidden`, and then the MLP's."""
        _, norm, _, from_heads, widen, narrow = layer
        gate, up = widen(self._norm(hidden.add_(from_heads(attended)), norm)).chunk(2, 1)
        hidden.add_(narrow(silu(gate).mul_(up)))

    def _norm(self, hidden: Tensor, weight: Tensor) -> Tensor:
        return rms_norm(hidden, list(weight.shape), weight, self.epsilon)


def _groups(layer: Any) -> list[list[Any]]:
    attention, mlp = layer.self_attn, layer.mlp
    return [
        [attention.q_proj, attention.k_proj, attention.v_proj],
        [attention.o_proj],
        [mlp.gate_proj, mlp.up_proj],
        [mlp.down_proj],
    ]


def _product(matrix: Tensor) -> Product:
    if matrix.dtype == torch.float32 and fbgemm.supports(matrix):
        return fbgemm.HalfProduct(matrix)
    return partial(onednn.linear, matrix=onednn.pack(matrix, _ROWS))


def _products(language: nn.Module, groups: list[list[Any]], orders: list[Any]) -> list[Product]:
    """Kept between passes, since packing takes as long as dozens of tokens."""
    weights = [[layer.weight for layer in group] for group in groups]
    stamp = [
        (weight.data_ptr(), weight.dtype, None if weight.is_inference() else weight._version)
        for group in weights
        for weight in group
    ]
    if language not in _packed or _packed[language][0] != stamp:
        joined = (torch.cat(group)[order] for group, order in zip(weights, orders, strict=True))
        _packed[language] = (stamp, list(map(_product, joined)))
    return _packed[language][1]
