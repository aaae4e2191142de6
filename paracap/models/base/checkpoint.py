"""Reading checkpoints: Lightning's own, with one more entry that makes them enough to caption."""

import stat
import zipfile
from pathlib import Path
from typing import Any, TypeVar, cast

import torch
from pytorch_lightning import LightningModule
from torch import nn

from paracap.data.readers.formats.git_lfs import refuse_pointer_at
from paracap.data.readers.formats.paths import PathLike
from paracap.data.spec import DataSpec
from paracap.decoding import Decoding
from paracap.errors import ParacapError, located
from paracap.hub.exports import find_export, read_export
from paracap.metrics.cider import DocumentFrequencies
from paracap.metrics.ngrams import NgramTable
from paracap.models.base.architecture import BaseWeights
from paracap.models.base.class_paths import find_class
from paracap.text.display import first_line

KEY = "paracap"
FORMAT = 2  # 1 has no "base", and no weights of an objective
_ENTRIES = {"state_dict": dict, "hyper_parameters": dict}
_OWN_ENTRIES = {"format": int, "architecture": str, "spec": dict, "decoding": dict, "phase": str}

Model = TypeVar("Model", bound=nn.Module)


def class_path(architecture: type) -> str:
    """The name in recipes and checkpoints. Ours leave their file out, so that it is free to move."""
    module = architecture.__module__
    return (
        f"{'paracap.models' if module.startswith('paracap.models.') else module}.{architecture.__qualname__}"
    )


def read(path: PathLike) -> dict[str, Any]:
    """The contents of a checkpoint or an export, on the CPU. Nothing in the file is run."""
    export = find_export(path)
    checkpoint = read_export(export) if export else _read_file(Path(path).expanduser())
    if not isinstance(checkpoint, dict) or not isinstance(checkpoint.get(KEY), dict):
        raise ParacapError(f"{path} was not written by paracap. Name a .ckpt file that `fit` wrote.")
    if isinstance(number := checkpoint[KEY].get("format"), int) and number > FORMAT:
        raise ParacapError(
            f"{path} has checkpoint format {number}, and this paracap reads up to {FORMAT}. Upgrade paracap."
        )
    for entries, types in ((checkpoint, _ENTRIES), (checkpoint[KEY], _OWN_ENTRIES)):
        if lacking := [name for name, kind in types.items() if not isinstance(entries.get(name), kind)]:
            raise ParacapError(f"{path} has no valid {lacking[0]}. Name a .ckpt file that `fit` wrote.")
    return checkpoint


def _read_file(path: Path) -> Any:
    if not path.is_file():
        hint = f"Did you mean {path / 'best.ckpt'}?" if (path / "best.ckpt").is_file() else "Check the path."
        raise ParacapError(f"{path} is not a checkpoint file. {hint}")
    _require_intact(path)
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # torch raises many kinds for a damaged or foreign archive
        raise ParacapError(
            f"{path} is damaged, or holds objects other than tensors and plain values, which are never "
            "loaded. Name a .ckpt file that `fit` wrote."
        ) from error


def _require_intact(path: Path) -> None:
    """Every member of the archive has a CRC, which `torch.load` does not check."""
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
        except Exception as error:  # zipfile, too, raises many kinds
            refuse_pointer_at(path)
            raise ParacapError(
                f"{path} is not a checkpoint, or is cut off or damaged. Name a .ckpt file that `fit` wrote."
            ) from error
        try:
            members = archive.infolist()
            if not any(member.CRC for member in members):  # saved with torch's CRCs switched off
                return
            for member in members:
                # torch would leave the tensor of such a member unfilled.
                if member.external_attr & stat.FILE_ATTRIBUTE_DIRECTORY and member.file_size:
                    raise zipfile.BadZipFile(f"{member.filename!r} is marked as a folder")
                with archive.open(member) as contents:
                    while contents.read(2**20):
                        pass
        except Exception as error:
            raise ParacapError(
                f"{path} is damaged ({first_line(error)[:200]}). Copy it again, or use another checkpoint."
            ) from error


def architecture_of(checkpoint: dict[str, Any], base: type[Model], path: object) -> type[Model]:
    name = checkpoint[KEY]["architecture"]
    try:
        return cast("type[Model]", find_class(name, base))
    except ParacapError as error:
        raise ParacapError(f"{path} holds a {name[:200]}, which {error}") from error.__cause__


def spec_and_decoding(checkpoint: dict[str, Any], path: object) -> tuple[DataSpec, Decoding]:
    try:
        with located(str(path)):
            return DataSpec.from_dict(checkpoint[KEY]["spec"]), Decoding(**checkpoint[KEY]["decoding"])
    except (AttributeError, KeyError, TypeError) as error:
        raise ParacapError(
            f"{path} has settings that paracap did not write ({error!r}). Name a .ckpt file that `fit` wrote."
        ) from error


def load_weights(model: LightningModule, checkpoint: dict[str, Any], path: object) -> None:
    """Load the weights, or name the settings that keep them from fitting."""
    checkpoint = dict(checkpoint)  # the hook may drop the optimiser's state
    model.on_load_checkpoint(checkpoint)
    shapes = [
        {name: value.shape for name, value in one.items()}
        for one in (model.state_dict(), checkpoint["state_dict"])
    ]
    if shapes[0] != shapes[1]:
        saved, given = checkpoint["hyper_parameters"], model.hparams
        differences = [
            f"{name} {saved[name]}, not {given[name]}"
            for name in saved
            if given.get(name, saved[name]) != saved[name]
        ]
        raise ParacapError(
            f"The weights in {path} do not fit this model. They were trained with "
            f"{'; '.join(differences) or 'other caps or layers'}. Use the recipes and flags of their run."
        )
    model.load_state_dict(checkpoint["state_dict"])


def require_base(saved: dict[str, Any] | None, given: BaseWeights | None) -> None:
    """The trained weights mean something only on top of the very base that they were trained on."""
    if saved and (given is None or given.digest != saved["digest"]):
        own = f"{given.name} ({given.digest})" if given else "no base"
        raise ParacapError(
            f"The checkpoint was trained on top of {saved['name']} (revision {saved['revision']}, weights "
            f"{saved['digest']}), but this model has {own}. Give it those weights."
        )


def frequencies_from_dict(saved: dict[str, Any]) -> DocumentFrequencies:
    words = {word: number for number, word in enumerate(saved["words"])}
    table = NgramTable(words, [keys.cpu().numpy() for keys in saved["keys"]])
    return DocumentFrequencies(table, [counts.cpu().numpy() for counts in saved["counts"]], saved["images"])
