"""Hugging Face models, from the hub or a folder. Code that comes with one runs only if it is trusted."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image

from paracap.errors import ParacapError
from paracap.hub.digest import digest_of
from paracap.hub.download import full_name, snapshot
from paracap.text.display import counted, first_line, listed
from paracap.trust import FLAG, trusts_remote_code

# In order of preference. The second kind is read with `weights_only`.
_WEIGHT_FILES = ("model*.safetensors", "pytorch_model*.bin")
_SETTING_FILES = ("*.json", "*.jinja", "*.model", "*.txt")


class HubModel:
    """A model's files on this machine, fetched if need be."""

    def __init__(
        self, name: str | os.PathLike[str], revision: str | None = None, trust_remote_code: bool = False
    ) -> None:
        self._code: dict[str, Any] = {"trust_remote_code": trust_remote_code or trusts_remote_code()}
        settings = [*_SETTING_FILES, *["*.py"] * self._code["trust_remote_code"]]
        self.name = name = full_name(name)
        is_local = Path(name).is_dir()
        # The settings come first, so that a model that is refused costs no download of its weights.
        self.folder = Path(name) if is_local else snapshot(name, revision, settings)
        self.revision = None if is_local else self.folder.name
        if not (self.folder / "config.json").is_file():
            raise ParacapError(
                f"{name} has no model's config.json; name one that `save_pretrained` has written"
            )
        with self.loading():
            self.config = transformers.AutoConfig.from_pretrained(self.folder, **self._code)

    @cached_property
    def digest(self) -> str:
        return digest_of(self._weights)

    @cached_property
    def _weights(self) -> list[Path]:
        for pattern in _WEIGHT_FILES:
            if self.revision:
                snapshot(self.name, self.revision, [pattern])
            if files := list(self.folder.glob(pattern)):
                return files
        raise ParacapError(
            f"{self.name} has no model.safetensors; name a model that `save_pretrained` has written"
        )

    def require_digest(self, digest: str) -> None:
        if self.digest != digest:
            raise ParacapError(
                f"{self.name} has other weights than made the store ({self.digest} against {digest}); "
                "give their copy as --extractor"
            )

    def load(self, auto_class: Any, dtype: torch.dtype | str = torch.float32, **options: Any) -> Any:
        folder = self._weights[0].parent
        with self.loading():
            model, report = auto_class.from_pretrained(
                folder, dtype=dtype, weights_only=True, output_loading_info=True, **self._code, **options
            )
        # transformers would fill these with random numbers. A pooler plays no part in the regions.
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise ParacapError(
                f"{self.name} lacks {counted(len(missing), 'weight')} ({listed(missing, 2)}); "
                "name a complete model"
            )
        return model

    def load_image_processor(self) -> Any:
        with self.loading():
            return transformers.AutoImageProcessor.from_pretrained(self.folder, **self._code)

    def load_processor(self) -> Any:
        """Of a model that reads text too: its image processor, tokenizer and chat template."""
        with self.loading():
            return transformers.AutoProcessor.from_pretrained(self.folder, **self._code)

    @contextmanager
    def quiet(self) -> Iterator[None]:
        """Without transformers' reports on unused heads and settings."""
        logging = transformers.logging
        verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            yield
        finally:
            logging.set_verbosity(verbosity)
            if had_bars:
                logging.enable_progress_bar()

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Quietly, and with any failure as one line."""
        try:
            with self.quiet():
                yield
        except ImportError:
            raise
        except Exception as error:  # transformers raises many kinds for a damaged or foreign model.
            if "trust_remote_code" in str(error):
                raise ParacapError(
                    f"{self.name} needs its own code; if you trust that, pass {FLAG}"
                ) from error
            raise ParacapError(
                f"{self.name} cannot be loaded as an image model ({first_line(error)}); "
                "choose one that transformers knows"
            ) from error


def uncropped(image_processor: Any) -> dict[str, Any]:
    """The options that stretch a photo to the model's square, if the processor would cut its edges."""
    if not getattr(image_processor, "do_center_crop", None):
        return {}
    blank, edged = Image.new("RGB", (400, 200)), Image.new("RGB", (400, 200))
    edged.paste("white", (0, 0, 20, 200))
    pixels = image_processor([blank, edged], return_tensors="pt").pixel_values
    if not torch.equal(*pixels):  # it pads, or cuts tiles that cover the photo
        return {}
    return {"do_center_crop": False, "size": {"height": pixels.shape[-2], "width": pixels.shape[-1]}}
