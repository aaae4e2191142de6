"""Loading `--ckpt_path` or `--init_from`. A flag overrides the checkpoint's setting, or is refused."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from pytorch_lightning.utilities import rank_zero_warn

from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.models import ParagraphModel
from paracap.models.base import checkpoint as checkpoints
from paracap.training.run_metadata import RUN_KEY
from paracap.training.untrusted_settings import check_arguments


class StartingCheckpoint:
    """Reads the file once, for its settings before the arguments are parsed and for its weights after."""

    def __init__(self) -> None:
        self._cache: dict[Path, dict[str, Any]] = {}

    def settings(self, path: Path) -> dict[str, Any]:
        """The checkpoint's settings as a configuration, for the user's files and flags to stack on."""
        self._cache[path.expanduser()] = checkpoint = checkpoints.read(path)
        architecture = checkpoints.architecture_of(checkpoint, ParagraphModel, path)  # type: ignore[type-abstract]
        spec, decoding = checkpoints.spec_and_decoding(checkpoint, path)
        arguments = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in checkpoint["hyper_parameters"].items()
        }
        if isinstance(metrics := arguments.get("metrics"), list):
            arguments["metrics"] = [one for one in metrics if _is_usable(one, path)]
        try:
            check_arguments(architecture, arguments)
        except ParacapError as error:
            raise ParacapError(f"{path} {error}") from error.__cause__
        return {
            "model": {"class_path": checkpoints.class_path(architecture), "init_args": arguments},
            "decoding": asdict(decoding),
            "data": {"max_sentences": spec.caps.sentences, "max_words": spec.caps.words},
        }

    def take(self, path: Path) -> dict[str, Any]:
        """The contents; this empties the cache. A recipe may have named another file than the flag."""
        cached, self._cache = self._cache, {}
        return cached.get(path.expanduser()) or checkpoints.read(path)


def _is_usable(metric: Any, path: Path) -> bool:
    """The weights serve as well without their trainer's own metric."""
    try:
        check_arguments(ParagraphModel, {"metrics": [metric]})
    except ParacapError as error:
        rank_zero_warn(f"Going on without a metric: {path} {error}")
        return False
    return True


def start_from(model: ParagraphModel, store: Store, checkpoint: dict[str, Any], path: Path) -> None:
    """Give `model` the checkpoint's weights, provided that they fit it and the store."""
    checkpoints.spec_and_decoding(checkpoint, path)[0].check_store(store, model.tokenizer)
    saved, given = checkpoint[checkpoints.KEY]["architecture"], checkpoints.class_path(type(model))
    if saved != given:
        raise ParacapError(
            f"{path} holds a {saved}, but the recipe names a {given}. "
            "Name no model, and the checkpoint's is used."
        )
    checkpoints.load_weights(model, checkpoint, path)


def require_resumable(checkpoint: dict[str, Any], path: Path, store: Store, wanted: dict[str, Any]) -> None:
    """Refuse other data, and settings that the restored optimiser would silently overrule."""
    if "optimizer_states" not in checkpoint:
        raise ParacapError(
            f"{path} holds weights only. Resume from last.ckpt, or start from these weights with --init_from."
        )
    if checkpoint.get(RUN_KEY, {}).get("store", store.fingerprint) != store.fingerprint:
        raise ParacapError(
            f"{store.path} has other contents than the store that {path} was trained on. "
            "Resume on that store, or start a new run from these weights with --init_from."
        )
    restored = checkpoint.get(RUN_KEY, {}).get("optimizer_settings") or _read_from_optimizer(checkpoint)
    for name, value in restored.items():
        if value != wanted[name]:
            raise ParacapError(
                f"{path} was trained with {name} {value}, and a resumed run cannot change it to "
                f"{wanted[name]}. Keep it, or start a new run from these weights with --init_from."
            )


def _read_from_optimizer(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """For a checkpoint that notes no settings, as those of other Trainers and of release 0.1.0."""
    group, schedule = checkpoint["optimizer_states"][0]["param_groups"][0], checkpoint["lr_schedulers"]
    found = {"learning_rate": group.get("initial_lr"), "weight_decay": group.get("weight_decay")}
    if schedule:
        found |= {"lr_decay": schedule[0].get("gamma"), "lr_decay_epochs": schedule[0].get("step_size")}
    known = {name: value for name, value in found.items() if value is not None}
    return {"optimizer": None, "lr_scheduler": None} | known
