"""A whole run: the cross-entropy phase, then the self-critical one, each with a Trainer of its own."""

import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.io import TorchCheckpointIO
from pytorch_lightning.utilities import rank_zero_info, rank_zero_only
from pytorch_lightning.utilities.exceptions import MisconfigurationException, SIGTERMException

from paracap.errors import ParacapError
from paracap.models.base import checkpoint as checkpoints
from paracap.models.base.objective import CrossEntropy
from paracap.rewards import SelfCritical
from paracap.training import wandb_run
from paracap.training.allocator import keep_freed_memory
from paracap.training.checkpoint_loading import (
    StartingCheckpoint,
    require_resumable,
    start_from,
    warn_of_another_store,
)
from paracap.training.checkpoints import AtomicCheckpointIO, RunCheckpoints
from paracap.training.example_paragraphs import ExampleParagraphs
from paracap.training.loggers import MetricsFile
from paracap.training.run_folder import RunFolder
from paracap.training.run_metadata import RUN_KEY, RunMetadata
from paracap.training.wandb_table import ParagraphTable


class Run:
    """Each phase has its own Trainer and optimiser, so a flag such as `max_steps` applies to each.

    Args:
        instantiate: Builds a new model, data module, reward and Trainer arguments from the configuration.
        config: The same configuration as plain values.
        name: Names the default folder.
        start: Gives the checkpoint of `ckpt_path` or `init_from`.
    """

    def __init__(
        self, instantiate: Callable[[], Any], config: dict[str, Any], name: str, start: StartingCheckpoint
    ) -> None:
        self.instantiate = instantiate
        self.config = config
        self.name = name
        self.start = start
        self.is_rank_zero = getattr(rank_zero_only, "rank", 0) == 0
        self.resumed = Path(config["ckpt_path"]).expanduser() if config["ckpt_path"] else None
        self.wandb_id: str | None = None
        self.loggers: list[Logger] | None = None
        self.held = ExitStack()  # the folder's lock

    def fit(self) -> Path:
        """Train, and return the run's folder."""
        keep_freed_memory()
        parts = self.instantiate()
        rewards = _as_list(parts.reward)
        for reward in rewards:
            reward.check(parts.self_critical.samples)
        phase = self._load_start(parts, bool(rewards))
        self.table = ParagraphTable(parts.wandb.images if self.is_rank_zero else None)
        self.folder = self._choose_folder(parts)
        if self.is_rank_zero and not parts.trainer.fast_dev_run:
            resuming = (
                self.resumed is not None and self.resumed.parent.resolve() == self.folder.path.resolve()
            )
            self.held.enter_context(self.folder.claimed(resuming=resuming))
        try:
            trainer = self._train(parts, phase, self.resumed, first_step=0)
            if phase == CrossEntropy.phase and rewards and parts.self_critical.epochs:
                parts, steps = self._prepare_second_phase(parts, trainer)
                trainer = self._train(parts, SelfCritical.phase, None, first_step=steps)
            self._log_best()
        except SIGTERMException:
            if self.is_rank_zero and self.folder.last.exists():
                rank_zero_info(f"Stopped by SIGTERM. Go on with: paracap fit --ckpt_path {self.folder.last}")
            sys.exit(128 + signal.SIGTERM)  # Lightning would exit with status 0
        finally:
            with self.held:
                self._finish_wandb()
        if self.folder.best.exists():
            rank_zero_info(f"The best checkpoint is {self.folder.best}")
        return self.folder.path

    def _load_start(self, parts: Any, rewarded: bool) -> str:
        """Take the weights of --ckpt_path or --init_from, and return the phase to begin with."""
        path = self.resumed or (parts.init_from and Path(parts.init_from))
        if not path:
            return CrossEntropy.phase
        checkpoint = self.start.take(path)
        start_from(parts.model, parts.data.store, checkpoint, path)
        if not self.resumed:
            return SelfCritical.phase if rewarded else CrossEntropy.phase
        phase = checkpoint[checkpoints.KEY]["phase"]
        if phase == SelfCritical.phase and not rewarded:
            raise ParacapError(
                f"{path} is from the self-critical phase, but no reward is set. Use its run's recipe."
            )
        rate = parts.model.objective.initial_rate(parts.model)
        rate = parts.self_critical.learning_rate if phase == SelfCritical.phase else rate
        require_resumable(parts.model, checkpoint, path, rate)
        warn_of_another_store(parts.data.store, checkpoint, path)
        self.wandb_id = checkpoint.get(RUN_KEY, {}).get("wandb_id")
        return phase

    def _choose_folder(self, parts: Any) -> RunFolder:
        out = Path(parts.out).expanduser() if parts.out else None
        if self.resumed and (not out or out.resolve() == self.resumed.parent.resolve()):
            return RunFolder(self.resumed.parent)
        parent = Path(parts.trainer.default_root_dir or "runs") / self.name
        folder = RunFolder(out or parent)
        if not self.is_rank_zero or parts.trainer.fast_dev_run:
            return folder
        return folder if out else RunFolder.numbered(parent)

    def _prepare_second_phase(self, finished: Any, trainer: Trainer) -> tuple[Any, int]:
        """The second phase's objects, with the first's best weights, and the steps so far."""
        parts, steps = self.instantiate(), trainer.global_step
        parts.data.store.require_fingerprint(finished.data.store.fingerprint)
        parts.model.load_state_dict(finished.model.state_dict())
        # DDP hands the first process's weights to the others, so nodes need no shared disk.
        if self.is_rank_zero and self._keeps_checkpoints(parts) and self.folder.best.exists():
            best = self.folder.keep_cross_entropy_best()
            start_from(parts.model, parts.data.store, best, self.folder.best_cross_entropy)
            if self.folder.last.exists():  # a Trainer that spawned its processes has no step count here
                steps = checkpoints.read(self.folder.last)["global_step"]
        return parts, steps

    def _train(self, parts: Any, phase: str, resumed: Path | None, first_step: int) -> Trainer:
        options = dict(parts.trainer)
        callbacks = _as_list(options["callbacks"])
        if phase == SelfCritical.phase:
            callbacks += [parts.self_critical, *_as_list(parts.reward)]
            options["max_epochs"] = parts.self_critical.epochs
            parts.data.length_pool = 1  # the samples' lengths set this phase's cost, not the references'
        if not options["fast_dev_run"]:
            # Without these two, `fit -c config.yaml` repeats the run in a new folder.
            config = self.config | {"out": None, "ckpt_path": None}
            callbacks.append(RunMetadata(self.folder.config, config, first_step))
        if self._keeps_checkpoints(parts):
            best_score = self.folder.best_score() if self.is_rank_zero else None
            callbacks.append(RunCheckpoints(self.folder.path, best_score=best_score))
        if not (options["fast_dev_run"] or options["barebones"]):
            callbacks.append(ExampleParagraphs(self.folder.path, self.table))
        logs = options["logger"] is not False and not (options["fast_dev_run"] or options["barebones"])
        if logs:
            options["logger"] = MetricsFile(self.folder.path, phase)
        trainer = make_trainer(options | {"callbacks": callbacks, "default_root_dir": self.folder.path})
        if logs:
            trainer.loggers = [*trainer.loggers, *self._other_loggers(trainer, parts.trainer.logger)]
        if type(trainer.strategy.checkpoint_io) is TorchCheckpointIO:  # any other is the user's choice
            trainer.strategy.checkpoint_io = AtomicCheckpointIO()
        with wandb_run.dir_for_spawn(trainer):
            trainer.fit(parts.model, datamodule=parts.data, ckpt_path=resumed, weights_only=True)
        return trainer

    def _keeps_checkpoints(self, parts: Any) -> bool:
        options = parts.trainer
        return not (options.fast_dev_run or options.barebones or options.enable_checkpointing is False)

    def _other_loggers(self, trainer: Trainer, configured: Any) -> list[Logger]:
        """The user's loggers, or else W&B. Both phases share them."""
        if self.loggers is None:
            offline = wandb_run.is_offline()
            self.loggers = _as_list(configured)
            if configured in (None, True):
                self.loggers = [wandb_run.start_logger(trainer, self.folder.path, self.wandb_id)]
            if offline and (logger := wandb_run.find_logger(self.loggers)):
                rank_zero_info(
                    f"W&B is offline. To upload the run: wandb sync {logger.save_dir}/wandb/offline-run-*"
                )
        return self.loggers

    def _log_best(self) -> None:
        logger = wandb_run.find_logger(self.loggers)
        if logger and self.is_rank_zero and self.folder.best.exists():
            # Lightning acts on a logger's own `log_model` only for its ModelCheckpoint.
            specs = zip(self.loggers or [], _as_list(self.config["trainer"]["logger"]), strict=False)
            own = [spec.get("init_args", {}) for one, spec in specs if one is logger and spec is not True]
            upload = any(settings.get("log_model") for settings in (self.config["wandb"], *own))
            wandb_run.log_best(logger, self.folder.best, upload)

    def _finish_wandb(self) -> None:
        """Otherwise the next run of this process would log into this one."""
        wandb = sys.modules.get("wandb")
        if wandb and wandb.run and wandb_run.find_logger(self.loggers):
            wandb.finish(exit_code=int(sys.exception() is not None))


def make_trainer(options: dict[str, Any]) -> Trainer:
    try:
        return Trainer(**options)
    except (MisconfigurationException, ValueError) as error:
        raise ParacapError(f"The trainer settings are refused: {error}") from error


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]
