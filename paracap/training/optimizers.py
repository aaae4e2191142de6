"""`--optimizer` and `--lr_scheduler`, as LightningCLI has them."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from jsonargparse import Namespace
from pytorch_lightning.cli import instantiate_class
from pytorch_lightning.utilities import rank_zero_info, rank_zero_warn

from paracap.errors import ParacapError
from paracap.models import ParagraphModel


def take_optimizers_rate(settings: Namespace) -> None:
    """Its `lr` becomes the first phase's rate, so that `config.yaml` and checkpoints have the true one."""
    if (rate := settings.get("optimizer.init_args.lr")) is not None:
        settings["model.init_args.learning_rate"] = rate
        rank_zero_info(
            f"--optimizer, with lr {rate:g}, replaces model.learning_rate, weight_decay and lr_decay."
        )


def set_optimizers(model: ParagraphModel, config: Mapping[str, Any]) -> None:
    optimizer, scheduler = config["optimizer"], config["lr_scheduler"]
    if optimizer:
        model.make_optimizer = partial(_construct, optimizer)
    if scheduler:
        model.make_scheduler = partial(_construct, scheduler)
    has_own = type(model).configure_optimizers is not ParagraphModel.configure_optimizers
    if has_own and (optimizer or scheduler):
        rank_zero_warn(f"--optimizer and --lr_scheduler replace {type(model).__name__}.configure_optimizers.")
        model.configure_optimizers = partial(ParagraphModel.configure_optimizers, model)  # type: ignore[method-assign]


def optimizer_settings(config: Mapping[str, Any], model: ParagraphModel, rate: float) -> dict[str, Any]:
    """What a restored optimiser and scheduler bring with them. `rate` is the phase's."""
    own = {name: model.hparams[name] for name in ("weight_decay", "lr_decay", "lr_decay_epochs")}
    return {name: config[name] for name in ("optimizer", "lr_scheduler")} | {"learning_rate": rate} | own


def _construct(settings: dict[str, Any], first: Any, **changes: Any) -> Any:
    try:
        return instantiate_class((first,), settings | {"init_args": settings.get("init_args", {}) | changes})
    except (TypeError, ValueError) as error:
        raise ParacapError(f"The settings of {settings['class_path']} are refused: {error}") from error
