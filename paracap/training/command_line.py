"""`fit`, `validate` and `test`: LightningCLI's flags, with recipes, run folders and two phases."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pytorch_lightning
import yaml
from jsonargparse import ArgumentError, Namespace
from pytorch_lightning import Trainer, seed_everything
from pytorch_lightning.cli import LightningArgumentParser

from paracap.data.datamodule import ParagraphDataModule
from paracap.decoding import Decoding
from paracap.errors import ParacapError, require, require_at_most
from paracap.models import ParagraphModel
from paracap.outputs import METRICS_LOG
from paracap.rewards import Reward, SelfCritical
from paracap.training.arguments import plain_message, stacked_arguments
from paracap.training.checkpoint_loading import StartingCheckpoint, start_from
from paracap.training.loggers import MetricsFile
from paracap.training.phases import Run, make_trainer
from paracap.training.wandb_run import WandbOptions

# True in general, and not here: batches are light, and the sampler finds its place after a resume.
NEEDLESS_WARNINGS = (
    ".*does not have many workers",
    ".*your dataloader is not resumable",
    ".*is smaller than the logging interval",
    ".*isinstance\\(treespec, LeafSpec\\)",
)
# Arguments of the Trainer's methods that we supply, and so are not flags.
_SUPPLIED = ("model", "train_dataloaders", "val_dataloaders", "dataloaders", "datamodule", "weights_only")


def run_command(args: Sequence[str], default_store: Callable[[], Path]) -> Any:
    """Run the command that `args` begins with. Returns the run's folder, or an evaluation's scores."""
    with warnings.catch_warnings():
        for message in NEEDLESS_WARNINGS:
            warnings.filterwarnings("ignore", message)
        try:
            return _run(list(args), default_store)
        except ArgumentError as error:
            raise ParacapError(plain_message(error, args)) from error


def _run(args: list[str], default_store: Callable[[], Path]) -> Any:
    command, start = args[0], StartingCheckpoint()
    recipe_name, args = stacked_arguments(args, start)
    program = LightningArgumentParser(prog="paracap", exit_on_error=False, allow_abbrev=False)
    parser = _command_parser(command)
    program.add_subcommands().add_subcommand(command, parser)
    settings = program.parse_args(args)[command]
    # Absolute, so that a resume finds them from any folder.
    settings.data.path = str(Path(settings.data.path or default_store()).expanduser().absolute())
    if settings.wandb.images:
        settings.wandb.images = str(Path(settings.wandb.images).expanduser().absolute())
    if (seed := settings.seed_everything) is not False:
        require("at least 0", seed_everything=seed)
        require_at_most(2**32 - 1, seed_everything=seed)
        settings.seed_everything = seed_everything(None if seed is True else seed, workers=True)
    instantiate = partial(_instantiate, parser, settings)
    if command != "fit":
        return _evaluate(command, settings, instantiate, start)
    config = yaml.safe_load(parser.dump(settings, skip_unset=False))
    return Run(instantiate, config, recipe_name, start).fit()


def _command_parser(command: str) -> LightningArgumentParser:
    parser = LightningArgumentParser(
        description=(getattr(Trainer, command).__doc__ or "").partition(".")[0] + ".",
        dump_header=[f"pytorch_lightning=={pytorch_lightning.__version__}"],
        exit_on_error=False,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("-c", "--config", action="config", help="Path to a configuration file in json or yaml format.")
    add(
        "--seed_everything",
        type=bool | int,
        default=0,
        help="Set to an int to run seed_everything with this value before classes instantiation. "
        "Set to True to use a random seed.",
    )
    parser.add_lightning_class_args(Trainer, "trainer")
    parser.set_defaults({"trainer.log_every_n_steps": 10})
    parser.add_lightning_class_args(ParagraphModel, "model", subclass_mode=True)
    parser.add_lightning_class_args(ParagraphDataModule, "data")
    add("--out", type=str | None, help="The run's folder. The default is a new one under runs/.")
    add(
        "--init_from",
        type=str | None,
        help="Start from these weights; with a reward, in the self-critical phase.",
    )
    add(
        "--reward",
        type=Reward | list[Reward] | None,
        help="One reward or several, for the self-critical phase.",
    )
    parser.add_class_arguments(SelfCritical, "self_critical")
    parser.add_class_arguments(Decoding, "decoding")
    parser.add_class_arguments(WandbOptions, "wandb")
    parser.link_arguments("data.spec", "model.init_args.spec", apply_on="instantiate")
    parser.link_arguments("decoding", "model.init_args.decoding", apply_on="instantiate")
    parser.add_method_arguments(Trainer, command, skip=set(_SUPPLIED))
    return parser


def _instantiate(parser: LightningArgumentParser, settings: Namespace) -> Namespace:
    try:
        return parser.instantiate(settings)
    except ValueError as error:
        # jsonargparse wraps what a constructor raises.
        if isinstance(error.__cause__, ParacapError):
            raise error.__cause__ from None
        raise


def _evaluate(
    command: str, settings: Namespace, instantiate: Callable[[], Namespace], start: StartingCheckpoint
) -> dict[str, float]:
    if not settings.ckpt_path or settings.init_from:
        raise ParacapError(f"`{command}` needs a trained model. Name it with --ckpt_path.")
    path = Path(settings.ckpt_path)
    checkpoint, parts = start.take(path), instantiate()
    start_from(parts.model, parts.data.store, checkpoint, path)
    options = dict(parts.trainer)
    if options["logger"] in (None, True):
        metrics = parts.out and METRICS_LOG.check(Path(parts.out, "metrics.csv"))
        options["logger"] = bool(metrics) and MetricsFile(metrics.parent, command)
    evaluate = getattr(make_trainer(options), command)
    return dict(evaluate(parts.model, datamodule=parts.data, verbose=settings.verbose)[0])
