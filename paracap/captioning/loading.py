"""A captioner on each backend. Only the chosen one is imported."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from paracap.captioning.captioner import Captioner
from paracap.data.readers.formats.paths import PathLike
from paracap.errors import ParacapError
from paracap.hub import DEFAULT_MODEL
from paracap.hub.download import needing_the_extra

if TYPE_CHECKING:
    import torch


def load(
    path: PathLike | Sequence[PathLike],
    device: "str | torch.device | None" = None,
    extractor: PathLike | None = None,
    bfloat16: bool = False,
    *,
    devices: str | Sequence[str] | None = None,
) -> Captioner:
    """The captioner in a checkpoint or an export, or the ensemble of several.

    Args:
        path: A `.ckpt` file, an export's folder or its id on the hub; or a list of them.
        device: By default a GPU, if there is one.
        extractor: A copy of the extractor or base model, needed only where the one that is named has moved.
        bfloat16: Run a fine-tuned model in it, which is faster. Its scores then depend on the machine.
        devices: Share the images among several: their count, or names such as `cuda:0,cuda:1`.
    """
    if devices is not None:
        return _spread(partial(load, path, extractor=extractor, bfloat16=bfloat16), device, devices)
    from paracap.captioning.backends.checkpoint import CheckpointBackend

    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    return Captioner(CheckpointBackend.load(paths, device, extractor, bfloat16))


def pretrained(
    name: PathLike | None = None,
    prompt: str | None = None,
    device: "str | torch.device | None" = None,
    bfloat16: bool | None = None,
    *,
    devices: str | Sequence[str] | None = None,
    server: str | None = None,
    timeout: float = 300,
    max_tokens: int = 2048,
    trust_remote_code: bool = False,
) -> Captioner:
    """A vision-language model as it is, on this machine or on a server.

    Args:
        name: Its id on the hub, its folder, or its name on the server. The default is SmolVLM-256M, or the
            server's only model.
        prompt: What it is asked, beside each photo.
        device: By default a GPU, if there is one.
        bfloat16: Whether it reads and writes in it. By default, where the device is built for it.
        devices: Share the images among several: their count, or names such as `cuda:0,cuda:1`.
        server: The address of an OpenAI-compatible server, to which the photos are sent. Its key is
            read from $OPENAI_API_KEY.
        timeout: The seconds that a server may take for a request.
        max_tokens: The longest reply of a server, its reasoning included.
        trust_remote_code: Run the code that comes with the model.
    """
    if server is None and devices is not None:
        make = partial(pretrained, name, prompt, bfloat16=bfloat16, trust_remote_code=trust_remote_code)
        return _spread(make, device, devices)
    if server is None:
        with needing_the_extra("pretrained models"):
            from paracap.captioning.backends.pretrained import PretrainedBackend

            return Captioner(
                PretrainedBackend(name or DEFAULT_MODEL, prompt, device, bfloat16, trust_remote_code)
            )
    if device or devices or bfloat16 is not None:
        raise ParacapError(
            "A server chooses its own device and precision. Leave out --device and --bfloat16."
        )
    from paracap.captioning.backends.server import ServerBackend

    return Captioner(ServerBackend(server, os.fspath(name) if name else None, prompt, timeout, max_tokens))


def _spread(make: Callable[..., Captioner], device: object, devices: str | Sequence[str]) -> Captioner:
    from paracap.captioning.backends.spread import SpreadBackend, named_devices

    if device:
        raise ParacapError("--device and --devices both say where to run. Leave out one.")
    return Captioner(SpreadBackend(make, named_devices(devices)))
