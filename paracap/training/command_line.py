"""`fit`, `validate` and `test`: LightningCLI with recipes, run folders and two phases."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import ArgumentError
from pytorch_lightning.cli import LightningArgumentParser, LightningCLI

from paracap.data.datamodule import ParagraphDataModule
from paracap.decoding import Decoding
from paracap.errors import ParacapError
from paracap.models import ParagraphModel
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
    ".*args parameter is intended to run from within Python",
    ".*is smaller than the logging interval",
    ".*isinstance\\(treespec, LeafSpec\\)",
)


class ParacapCLI(LightningCLI):
    """Parses `args` and runs the subcommand. `result` is the run's folder, or an evaluation's figures."""

    result: Any

    def __init__(self, args: Sequence[str], default_store: Callable[[], Path]) -> None:
        self.default_store = default_store
        self.start = StartingCheckpoint()
        self.recipe_name, args = stacked_arguments(list(args), self.start)
        parser = {"exit_on_error": False, "allow_abbrev": False}
        with warnings.catch_warnings():
            for message in NEEDLESS_WARNINGS:
                warnings.filterwarnings("ignore", message)
            try:
                super().__init__(
                    ParagraphModel,
                    ParagraphDataModule,
                    subclass_mode_model=True,
                    save_config_callback=None,
                    seed_everything_default=0,
                    trainer_defaults={"log_every_n_steps": 10},
                    parser_kwargs={"prog": "paracap", **parser, **dict.fromkeys(self.subcommands(), parser)},
                    auto_configure_optimizers=False,
                    args=args,
                )
            except ArgumentError as error:
                raise ParacapError(plain_message(error)) from error

    @staticmethod
    def subcommands() -> dict[str, set[str]]:
        taken = {"model", "train_dataloaders", "val_dataloaders", "dataloaders", "datamodule", "weights_only"}
        return dict.fromkeys(("fit", "validate", "test"), taken)

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument(
            "--out", type=str | None, help="The run's folder. The default is a new one under runs/."
        )
        parser.add_argument(
            "--init_from",
            type=str | None,
            help="Start from these weights; with a reward, in the self-critical phase.",
        )
        parser.add_argument(
            "--reward",
            type=Reward | list[Reward] | None,
            help="One reward or several, for the self-critical phase.",
        )
        parser.add_class_arguments(SelfCritical, "self_critical")
        parser.add_class_arguments(Decoding, "decoding")
        parser.add_class_arguments(WandbOptions, "wandb")
        parser.link_arguments("data.spec", "model.init_args.spec", apply_on="instantiate")
        parser.link_arguments("decoding", "model.init_args.decoding", apply_on="instantiate")

    def _parse_ckpt_path(self) -> None:
        """Lightning would lay the checkpoint's settings over the user's. They are already beneath them."""

    def _add_instantiators(self) -> None:
        """These would write a function's name into checkpoints, to be called on loading."""

    def _set_seed(self) -> None:
        # Before the seed is announced, so that the first line says which data a run got by default.
        settings = self.config[self.config.subcommand]
        settings.data.path = str(Path(settings.data.path or self.default_store()).expanduser().absolute())
        if settings.wandb.images:  # so that a resume finds them from any folder
            settings.wandb.images = str(Path(settings.wandb.images).expanduser().absolute())
        super()._set_seed()

    def instantiate_classes(self) -> None:
        """Each phase makes its own."""

    def _run_subcommand(self, subcommand: str) -> None:
        self.settings = self.config[subcommand]
        self.result = self._fit() if subcommand == "fit" else self._evaluate(subcommand)

    def _instantiate(self) -> Any:
        try:
            return self.parser.instantiate(self.config)[self.subcommand]
        except ValueError as error:
            # jsonargparse wraps what a constructor raises.
            if isinstance(error.__cause__, ParacapError):
                raise error.__cause__ from None
            raise

    def _fit(self) -> Path:
        recorded = yaml.safe_load(self._parser("fit").dump(self.settings, skip_unset=False))
        return Run(self._instantiate, recorded, self.recipe_name, self.start).fit()

    def _evaluate(self, subcommand: str) -> dict[str, float]:
        if not self.settings.ckpt_path or self.settings.init_from:
            raise ParacapError(f"`{subcommand}` needs a trained model. Name it with --ckpt_path.")
        path = Path(self.settings.ckpt_path)
        checkpoint, parts = self.start.take(path), self._instantiate()
        start_from(parts.model, parts.data.store, checkpoint, path)
        options = dict(parts.trainer)
        if options["logger"] in (None, True):
            options["logger"] = bool(parts.out) and MetricsFile(Path(parts.out), subcommand)
        evaluate = getattr(make_trainer(options), subcommand)
        return dict(evaluate(parts.model, datamodule=parts.data, verbose=self.settings.verbose)[0])
