"""`fit`, `validate`, `test` and `predict`: LightningCLI's flags, with recipes, run folders and two phases."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

import pytorch_lightning
import yaml
from jsonargparse import ArgumentError, Namespace
from pytorch_lightning import Trainer, seed_everything
from pytorch_lightning.cli import LightningArgumentParser

from paracap.bounds import Limit, Natural, require
from paracap.data.datamodule import ParagraphDataModule
from paracap.decoding import Decoding
from paracap.errors import ParacapError
from paracap.models import ParagraphModel
from paracap.rewards import Reward, SelfCritical
from paracap.training.arguments import Stacked, plain_message, stacked_arguments
from paracap.training.checkpoint_loading import StartingCheckpoint
from paracap.training.evaluating import evaluate
from paracap.training.messages import without_lightnings_notes
from paracap.training.optimizers import take_optimizers_rate
from paracap.training.phases import Run
from paracap.training.wandb_run import WandbOptions

# True in general, and not here: batches are light, and the sampler finds its place after a resume.
NEEDLESS_WARNINGS = (
    ".*does not have many workers",
    ".*your dataloader is not resumable",
    ".*is smaller than the logging interval",
    "Total length of `list` across ranks is zero",  # a store with no validation split
    ".*isinstance\\(treespec, LeafSpec\\)",
)
# Arguments of the Trainer's methods that we supply, and so are not flags.
_SUPPLIED = {"model", "train_dataloaders", "val_dataloaders", "dataloaders", "datamodule"}
_SUPPLIED |= {"weights_only", "return_predictions"}
_PLAIN = (str, int, float, bool, type(None), list, tuple, dict)


def run_command(args: Sequence[str], default_store: Callable[[], Path]) -> Any:
    """Run the command that `args` begins with. Returns the run's folder, scores, or `Predictions`."""
    with warnings.catch_warnings(), without_lightnings_notes():
        for message in NEEDLESS_WARNINGS:
            warnings.filterwarnings("ignore", message)
        return _run(args, default_store)


def build_parts(args: list[str]) -> Namespace:
    """The model, data module and rewards that a command would run, for checking its settings beforehand."""
    return _instantiate(*_parse(stacked_arguments(args, StartingCheckpoint())))


def _parse(stacked: Stacked) -> tuple[LightningArgumentParser, Namespace]:
    args, files, _ = stacked
    program = LightningArgumentParser(prog="paracap", exit_on_error=False, allow_abbrev=False)
    parser = _command_parser(args[0])
    program.add_subcommands().add_subcommand(args[0], parser)

    def fault(count: int) -> str | None:
        try:
            program.parse_args(args[:count])
        except ArgumentError as error:
            return plain_message(error)
        return None

    try:
        return parser, program.parse_args(args)[args[0]]
    except ArgumentError as error:
        message = plain_message(error)
        # A file is to blame if the error comes with it, and not before.
        for place, path in files.items():
            if fault(place + 1) == message != fault(place if args[place].startswith("-") else place - 1):
                raise ParacapError(f"{path}: {message}") from error
        raise ParacapError(message) from error


def _run(args: Sequence[str], default_store: Callable[[], Path]) -> Any:
    command, start = args[0], StartingCheckpoint()
    stacked = stacked_arguments(args, start)
    parser, settings = _parse(stacked)
    # Absolute, so that a resume finds them from any folder.
    settings.data.path = str(Path(settings.data.path or default_store()).expanduser().absolute())
    for key in ("wandb.images", "word_vectors"):
        settings[key] = settings[key] and str(Path(settings[key]).expanduser().absolute())
    if (seed := settings.seed_everything) is not False:
        require(Annotated[Natural, Limit(2**32 - 1)], seed_everything=seed)
        settings.seed_everything = seed_everything(None if seed is True else seed, workers=True)
    instantiate = partial(_instantiate, parser, settings)
    if command != "fit":
        return evaluate(command, settings, instantiate, start)
    take_optimizers_rate(settings)
    _drop_object_defaults(settings)
    config = yaml.safe_load(parser.dump(settings, skip_unset=False))
    config = config | {key: config.get(key) for key in ("optimizer", "lr_scheduler")}
    return Run(instantiate, config, stacked.name, start).fit()


def _drop_object_defaults(value: Any) -> None:
    """A default that is no plain value, as `Timer`'s interval, could not be written to `config.yaml`."""
    if isinstance(value, Namespace) and "class_path" in value and (given := value.get("init_args")):
        for name, parameter in signature(resolve_name(value.class_path)).parameters.items():
            if name in given and type(given[name]) not in _PLAIN and given[name] == parameter.default:
                del given[name]
    for one in (
        vars(value).values() if isinstance(value, Namespace) else value if isinstance(value, list) else ()
    ):
        _drop_object_defaults(one)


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
    parser.set_defaults({"trainer.log_every_n_steps": 10, "trainer.enable_model_summary": False})
    parser.add_lightning_class_args(ParagraphModel, "model", subclass_mode=True)
    parser.add_lightning_class_args(ParagraphDataModule, "data")
    out = "The run's folder. The default is a new one under runs/."
    add("--out", type=str | None, help="A COCO results file to write." if command == "predict" else out)
    add(
        "--word_vectors",
        type=str | None,
        help="Start the word embeddings from a GloVe or word2vec text file.",
    )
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
    add("--monitor", type=str, default="cider", help="The validation score that chooses best.ckpt.")
    parser.add_class_arguments(SelfCritical, "self_critical")
    parser.add_class_arguments(Decoding, "decoding")
    parser.add_class_arguments(WandbOptions, "wandb")
    parser.add_optimizer_args()
    parser.add_lr_scheduler_args()
    parser.link_arguments("data.spec", "model.init_args.spec", apply_on="instantiate")
    parser.link_arguments("decoding", "model.init_args.decoding", apply_on="instantiate")
    parser.add_method_arguments(Trainer, command, skip=_SUPPLIED)
    return parser


def _instantiate(parser: LightningArgumentParser, settings: Namespace) -> Namespace:
    try:
        return parser.instantiate(settings)
    except ValueError as error:
        # jsonargparse wraps what a constructor raises.
        if isinstance(error.__cause__, ParacapError):
            raise error.__cause__ from None
        raise
