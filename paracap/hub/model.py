"""Hugging Face models, from the hub or a folder. Code that comes with one is never run."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download

from paracap.errors import ParacapError
from paracap.hub.digest import digest_of
from paracap.text.display import counted, first_line, listed

# In order of preference. The second kind is read with `weights_only`.
_WEIGHT_FILES = ("model*.safetensors", "pytorch_model*.bin")
_NO_CODE: dict[str, Any] = {"trust_remote_code": False}


class HubModel:
    """A model's files on this machine, fetched if need be."""

    def __init__(self, name: str, revision: str | None = None) -> None:
        self.name = name
        is_local = Path(name).is_dir()
        self.folder = Path(name) if is_local else _fetch(name, revision)
        self.revision = None if is_local else self.folder.name
        if not _weights_in(self.folder):
            raise ParacapError(
                f"{name} has no model.safetensors; name a model that `save_pretrained` has written"
            )
        self.digest = digest_of(_weights_in(self.folder))
        with self.loading():
            self.config = transformers.AutoConfig.from_pretrained(self.folder, **_NO_CODE)

    def load(self, auto_class: Any) -> Any:
        with self.loading():
            model, report = auto_class.from_pretrained(
                self.folder, dtype=torch.float32, weights_only=True, output_loading_info=True, **_NO_CODE
            )
        # transformers would fill these with random numbers. A pooler plays no part in the regions.
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise ParacapError(
                f"{self.name} lacks {counted(len(missing), 'weight')} ({listed(missing, 2)}); "
                "name a complete model"
            )
        return model

    def image_processor(self) -> Any:
        with self.loading():
            return transformers.AutoImageProcessor.from_pretrained(self.folder, **_NO_CODE)

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Without the report on unused heads, and with any failure as one line."""
        logging = transformers.logging
        verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            yield
        except ImportError:
            raise
        except Exception as error:  # transformers raises many kinds for a damaged or foreign model.
            raise ParacapError(
                f"{self.name} cannot be loaded as an image model ({first_line(error)}); "
                "choose an --extractor that transformers knows, whose own code need not be run"
            ) from error
        finally:
            logging.set_verbosity(verbosity)
            if had_bars:
                logging.enable_progress_bar()


def _fetch(name: str, revision: str | None) -> Path:
    if revision is not None:  # A commit never changes, so the cache is as good as the hub.
        with suppress(OSError, ValueError):
            if folder := _snapshot(name, revision, offline=True):
                return folder
    try:
        folder = _snapshot(name, revision, offline=False)
    except Exception as error:  # The hub's client raises those of its HTTP library too.
        raise ParacapError(
            f"{name} is no folder, and could not be fetched from huggingface.co ({first_line(error)}); "
            "check the name and the connection, or give the model's folder as --extractor"
        ) from error
    if folder is None:
        raise ParacapError(f"{name} has no PyTorch weights; choose another --extractor")
    return folder


def _snapshot(name: str, revision: str | None, offline: bool) -> Path | None:
    for weights in _WEIGHT_FILES:
        patterns = ["*.json", weights]
        folder = Path(
            snapshot_download(name, revision=revision, allow_patterns=patterns, local_files_only=offline)
        )
        if _weights_in(folder):
            return folder
    return None


def _weights_in(folder: Path) -> list[Path]:
    return next(filter(None, (list(folder.glob(pattern)) for pattern in _WEIGHT_FILES)), [])
