"""The language half of a vision-language model: frozen, with a LoRA adapter and a key-value cache."""

import copy
import re
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import DynamicCache


class KeyValueCache:
    """transformers' own, which a step extends in place."""

    def __init__(self, real: Tensor) -> None:
        self.cache = DynamicCache()
        self.real = real  # [B, T] the places that hold a token, and not the gap that an END leaves

    def select_rows(self, rows: Tensor) -> "KeyValueCache":
        selected = KeyValueCache(self.real[rows])
        selected.cache.layers = list(map(copy.copy, self.cache.layers))
        selected.cache.reorder_cache(rows)  # type: ignore[arg-type]
        return selected


class LanguageModel(nn.Module):
    """With `keeps_whole`, the vision half stays, and the weights have the whole model's names."""

    decoder: Any
    head: Any

    def __init__(self, whole: Any, dtype: torch.dtype, keeps_whole: bool = False) -> None:
        super().__init__()
        self.whole = whole if keeps_whole else None
        keep = object.__setattr__ if keeps_whole else setattr  # a module is registered only once
        keep(self, "decoder", whole.get_decoder())
        keep(self, "head", whole.get_output_embeddings())
        self.path = path_of(self.decoder, whole)
        self.requires_grad_(False).cast_base(dtype)

    def add_adapter(self, rank: int, dropout: float) -> None:
        """LoRA (Hu et al., 2022) on every linear layer of the decoder."""
        from peft import LoraConfig, inject_adapter_in_model

        linear = {
            name.rpartition(".")[2]
            for name, one in self.decoder.named_modules()
            if isinstance(one, nn.Linear)
        }
        self.adapted = sorted(linear)
        self.adapter = LoraConfig(
            r=rank, lora_alpha=2 * rank, lora_dropout=dropout, target_modules=self.adapted
        )
        inject_adapter_in_model(self.adapter, self.decoder)
        for parameter in self.parameters():
            if parameter.requires_grad:  # peft gives them the base's precision
                parameter.data = parameter.data.float()

    def save_adapter(self, folder: Path, base: str | None, revision: str | None) -> None:
        """As peft saves one of the whole model, so that `PeftModel.from_pretrained` loads it."""
        from peft import get_peft_model_state_dict
        from safetensors.torch import save

        config = copy.copy(self.adapter)
        config.base_model_name_or_path, config.revision, config.inference_mode = base, revision, True
        # The vision tower has layers of the same names.
        config.target_modules = rf"{re.escape(self.path)}\..*\.({'|'.join(self.adapted)})"
        config.save_pretrained(str(folder))
        weights = get_peft_model_state_dict(self.decoder, save_embedding_layers=False)
        named = {
            f"base_model.model.{self.path}.{name}": value.contiguous() for name, value in weights.items()
        }
        # `save_file` would ignore the umask, and leave the file unreadable to others.
        (folder / "adapter_model.safetensors").write_bytes(save(named, {"format": "pt"}))

    def cast_base(self, dtype: torch.dtype) -> None:
        """Autocast would convert the frozen weights anew at every token."""
        for parameter in self.parameters():
            if not parameter.requires_grad:
                parameter.data = parameter.data.to(dtype)

    def embed(self, ids: Tensor) -> Tensor:
        return self.decoder.get_input_embeddings()(ids)

    def prefill(self, prefix: Tensor) -> tuple[Tensor, KeyValueCache]:
        """The state [B, H] after the embeddings `prefix` [B, P, H], and their cache."""
        cache = KeyValueCache(prefix.new_ones(prefix.shape[:2], dtype=torch.bool))
        return self(prefix, None, None, cache)[:, -1], cache

    def extend(
        self, cache: KeyValueCache, embedded: Tensor, is_token: Tensor
    ) -> tuple[Tensor, KeyValueCache]:
        """The same after one more embedding [B, H], which later ones see only where `is_token` [B]."""
        positions = cache.real.sum(1, keepdim=True)
        cache.real = torch.cat([cache.real, is_token[:, None]], 1)
        return self(embedded[:, None], cache.real, positions, cache)[:, 0], cache

    def forward(
        self, inputs: Tensor, mask: Tensor | None, positions: Tensor | None, kept: KeyValueCache | None = None
    ) -> Tensor:
        """From embeddings [B, T, H]. `mask`: the real tokens [B, cached + T], or the visible [B, 1, T, T]."""
        return self.decoder(
            inputs_embeds=inputs,
            attention_mask=mask,
            position_ids=positions,
            cache=kept and kept.cache,
            use_cache=kept is not None,
        ).last_hidden_state


def path_of(part: nn.Module, whole: nn.Module) -> str:
    return next(name for name, module in whole.named_modules() if module is part)
