"""A captioner on each backend. Only the chosen one is imported."""

import logging
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from paracap.captioning.author import Author
from paracap.captioning.backends.base import Backend, Style
from paracap.captioning.captioner import Captioner
from paracap.captioning.checker import Checker
from paracap.data.readers.formats.paths import PathLike
from paracap.errors import ParacapError
from paracap.hub import DEFAULT_DETECTOR, DEFAULT_MODEL
from paracap.hub.download import needing_the_extra

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)


def load(
    path: PathLike | Sequence[PathLike],
    device: "str | torch.device | None" = None,
    extractor: PathLike | None = None,
    bfloat16: bool = False,
    *,
    style: Style = "paragraph",
    check: bool | None = None,
    checker: PathLike | None = None,
    detector: PathLike | None = None,
    devices: str | Sequence[str] | None = None,
) -> Captioner:
    """The captioner in a checkpoint or an export, or the ensemble of several.

    Args:
        path: A `.ckpt` file, an export's folder or its id on the hub; or a list of them.
        device: By default a GPU, if there is one.
        extractor: A copy of the extractor or base model, needed only where the one that is named has moved.
        bfloat16: Run a fine-tuned model in it, which is faster. Its scores then depend on the machine.
        style: A `paragraph`, one `sentence`, or `alt-text`.
        check: Keep only the sentences that the photo supports. Otherwise the text is the model's own.
        checker: The vision-language model that checks. Without one, nothing is checked.
        detector: A DETR model that helps, by hub id or folder, or `none`. By default DETR-ResNet-50.
        devices: Share the images among several: their count, or names such as `cuda:0,cuda:1`.
    """
    if devices is not None:
        checking: dict[str, Any] = {"style": style, "check": check, "checker": checker, "detector": detector}
        return _spread(
            partial(load, path, extractor=extractor, bfloat16=bfloat16, **checking), device, devices
        )
    from paracap.captioning.backends.checkpoint import CheckpointBackend

    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    backend = CheckpointBackend.load(paths, device, extractor, bfloat16)
    judge = load_checker(checker, detector, device=device) if checker else None
    return Captioner(backend, Author(backend, judge, None, style, check))


def pretrained(
    name: PathLike | None = None,
    prompt: str | None = None,
    device: "str | torch.device | None" = None,
    bfloat16: bool | None = None,
    *,
    style: Style = "paragraph",
    check: bool | None = None,
    checker: PathLike | None = None,
    detector: PathLike | None = None,
    devices: str | Sequence[str] | None = None,
    server: str | None = None,
    timeout: float = 300,
    max_tokens: int = 2048,
    trust_remote_code: bool = False,
) -> Captioner:
    """A vision-language model as it is, on this machine or on a server.

    Args:
        name: Its id on the hub, its folder, or its name on the server. The default is SmolVLM-500M, or the
            server's only model.
        prompt: What it is asked, beside each photo.
        device: By default a GPU, if there is one.
        bfloat16: Whether it reads and writes in it. By default, where the device is built for it.
        style: A `paragraph`, one `sentence`, or `alt-text`.
        check: Keep only the sentences that the photo supports. Otherwise the text is the model's own.
        checker: The vision-language model that checks. By default the one that writes.
        detector: A DETR model that helps, by hub id or folder, or `none`. By default DETR-ResNet-50, and
            with a server none.
        devices: Share the images among several: their count, or names such as `cuda:0,cuda:1`.
        server: The address of an OpenAI-compatible server, to which the photos are sent. Its key is
            read from $OPENAI_API_KEY.
        timeout: The seconds that a server may take for a request.
        max_tokens: The longest reply of a server, its reasoning included.
        trust_remote_code: Run the code that comes with the model.
    """
    if server is None and devices is not None:
        checking: dict[str, Any] = {"style": style, "check": check, "checker": checker, "detector": detector}
        make = partial(
            pretrained, name, prompt, bfloat16=bfloat16, trust_remote_code=trust_remote_code, **checking
        )
        return _spread(make, device, devices)
    if server is not None and (device or devices or bfloat16 is not None):
        raise ParacapError(
            "A server chooses its own device and precision. Leave out --device and --bfloat16."
        )
    open_model = partial(_backend, server, device, bfloat16, trust_remote_code, timeout, max_tokens)
    backend = open_model(name)
    judge = Checker(
        partial(open_model, checker) if checker else lambda: backend,
        _detector(detector, server, device, bfloat16),
    )
    return Captioner(backend, Author(backend, judge, prompt, style, check))


def load_checker(
    name: PathLike | None = None,
    detector: PathLike | None = None,
    server: str | None = None,
    device: Any = None,
) -> Checker:
    """A checker for texts that something else has written."""
    return Checker(
        lambda: pretrained(name, device=None if server else device, server=server).backend,
        _detector(detector, server, device, None),
    )


def _backend(
    server: str | None,
    device: Any,
    bfloat16: bool | None,
    trust_remote_code: bool,
    timeout: float,
    max_tokens: int,
    name: PathLike | None,
) -> Backend:
    if server is not None:
        from paracap.captioning.backends.server import ServerBackend

        return ServerBackend(server, os.fspath(name) if name else None, timeout, max_tokens)
    with needing_the_extra("pretrained models"):
        from paracap.captioning.backends.pretrained import PretrainedBackend

        return PretrainedBackend(name or DEFAULT_MODEL, device, bfloat16, trust_remote_code)


def _detector(name: PathLike | None, server: str | None, device: Any, bfloat16: bool | None) -> Any:
    """What makes it. With a server, nothing is downloaded unless it is named."""
    if name == "none" or (name is None and server is not None):
        return None

    def make() -> Any:
        from paracap.vision.detector import Detector

        try:
            return Detector(name or DEFAULT_DETECTOR, device, bfloat16)
        except ParacapError as error:
            if name:
                raise
            log.warning("Checking without a detector, as under --detector none: %s.", error)
            return None

    return make


def _spread(make: Callable[..., Captioner], device: object, devices: str | Sequence[str]) -> Captioner:
    from paracap.captioning.backends.spread import SpreadBackend, named_devices

    if device:
        raise ParacapError("--device and --devices both say where to run. Leave out one.")
    spread = SpreadBackend(make, named_devices(devices))
    return Captioner(spread, author=spread)  # Each process plans and checks for itself.
