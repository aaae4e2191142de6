"""A whole run: the cross-entropy phase, then the self-critical one, each with a Trainer of its own."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.plugins.io import TorchCheckpointIO
from pytorch_lightning.utilities import rank_zero_info
from pytorch_lightning.utilities.exceptions import SIGTERMException

from paracap.allocator import keep_freed_memory
from paracap.errors import ParacapError
from paracap.evaluation.labels import label_of
from paracap.models.base import checkpoint as checkpoints
from paracap.models.base.gradients import DivergedError
from paracap.models.base.objective import CrossEntropy
from paracap.rewards import SelfCritical
from paracap.text.display import counted
from paracap.training import wandb_run
from paracap.training.checkpoint_loading import (
    StartingCheckpoint,
    require_resumable,
    start_from,
)
from paracap.training.checkpoints import AtomicCheckpointIO, RunCheckpoints, Stopped
from paracap.training.example_paragraphs import ExampleParagraphs
from paracap.training.loggers import MetricsFile
from paracap.training.messages import Announcement, next_steps
from paracap.training.optimizers import optimizer_settings, set_optimizers
from paracap.training.run_folder import RunFolder
from paracap.training.run_loggers import RunLoggers, as_list
from paracap.training.run_metadata import RUN_KEY, RunMetadata
from paracap.training.slurm import SlurmJob, set_lightnings_checkpoints_aside
from paracap.training.trainers import (
    ReleaseFreedMemory,
    ValidateLastEpoch,
    is_first_process,
    make_trainer,
    refusals_explained,
    require_an_end,
)
from paracap.training.validation_summary import ValidationSummary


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
        self.resumed = Path(config["ckpt_path"]).expanduser() if config["ckpt_path"] else None
        self.monitor = config["monitor"].removeprefix("val/")
        self.loggers = RunLoggers(config)
        self.job = SlurmJob(config)
        self.held = ExitStack()  # the folder's lock

    def fit(self) -> Path:
        """Train, and return the run's folder, on every process."""
        keep_freed_memory()
        parts = self._instantiate()
        self.is_rank_zero = is_first_process(parts.trainer)
        rewards = as_list(parts.reward)
        for reward in rewards:
            reward.check(parts.self_critical.samples)
        out = Path(parts.out).expanduser() if parts.out else None
        parent = Path(parts.trainer.default_root_dir or "runs") / self.name
        named = out or (self.resumed and self.resumed.parent)
        found = self.job.folder_before_restart([named] if named else parent.glob("*"))
        restarted = RunFolder(found) if found else None
        if restarted and restarted.last.exists():
            self.resumed = restarted.last
        phase = self._load_start(parts, bool(rewards))
        if phase == CrossEntropy.phase:
            require_an_end(parts.trainer)
        self.examples = ExampleParagraphs(parts.wandb if self.is_rank_zero else wandb_run.WandbOptions())
        self.folder = restarted or self._choose_folder(out, parent, parts.trainer.fast_dev_run)
        with self.held, self.job.listening(as_list(parts.trainer.plugins)), self._ending():
            if self.is_rank_zero and not parts.trainer.fast_dev_run:
                in_place = self.resumed and self.resumed.parent.resolve() == self.folder.path.resolve()
                self.held.enter_context(self.folder.claimed(resuming=bool(restarted or in_place)))
                self.job.mark(self.folder.path)
            self._train(parts, phase, self.resumed, first_step=0)
            if phase == CrossEntropy.phase and rewards and parts.self_critical.epochs:
                parts, steps = self._prepare_second_phase(parts, self.trainer)
                self._train(parts, SelfCritical.phase, None, first_step=steps)
            last_line = self._log_best()
        if last_line:
            rank_zero_info(f"{last_line}\n{next_steps(self.folder.best, parts.data.store)}")
        return self.trainer.strategy.broadcast(self.folder.path)

    @contextmanager
    def _ending(self) -> Iterator[None]:
        """Launchers kill the first process when another fails, so the others wait for its last upload."""
        try:
            try:
                yield
            finally:
                self.loggers.finish()
        except DivergedError:
            self.trainer.strategy.barrier()
            raise
        except SIGTERMException as stop:
            if self.is_rank_zero and self.folder.last.exists():
                cause = "SLURM's signal to requeue" if self.job.wants_requeue else "SIGTERM"
                rank_zero_info(f"Stopped by {cause}. Go on with: paracap fit --ckpt_path {self.folder.last}")
            try:
                if self.is_rank_zero and self.job.wants_requeue:
                    self.job.requeue()
            finally:
                if isinstance(stop, Stopped):
                    self.trainer.strategy.barrier()
            # Lightning would exit with 0. It watches a node's other processes, so they still do.
            sys.exit(0 if self.trainer.local_rank else 128 + signal.SIGTERM)

    def _instantiate(self) -> Any:
        parts = self.instantiate()
        set_optimizers(parts.model, self.config)
        return parts

    def _load_start(self, parts: Any, rewarded: bool) -> str:
        """Take the weights of --ckpt_path or --init_from, and return the phase to begin with."""
        path = self.resumed or (parts.init_from and Path(parts.init_from))
        if not path:
            if parts.word_vectors:
                count = parts.model.load_word_vectors(parts.word_vectors)
                total = len(parts.model.spec.vocabulary.words)
                rank_zero_info(f"{count:,} of the {total:,} words start from {parts.word_vectors}")
            return CrossEntropy.phase
        if parts.word_vectors and not self.resumed:
            raise ParacapError("--init_from brings its own word embeddings. Leave out --word_vectors.")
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
        require_resumable(
            checkpoint, path, parts.data.store, optimizer_settings(self.config, parts.model, rate)
        )
        self.loggers.wandb_id = checkpoint.get(RUN_KEY, {}).get("wandb_id")
        return phase

    def _choose_folder(self, out: Path | None, parent: Path, fast_dev_run: bool) -> RunFolder:
        if self.resumed and (not out or out.resolve() == self.resumed.parent.resolve()):
            return RunFolder(self.resumed.parent)
        if out or not self.is_rank_zero or fast_dev_run:
            return RunFolder(out or parent)
        return RunFolder.numbered(parent)

    def _prepare_second_phase(self, finished: Any, trainer: Trainer) -> tuple[Any, int]:
        """The second phase's objects, with the first's best weights, and the steps so far."""
        parts, steps = self._instantiate(), trainer.global_step
        parts.data.store.require_fingerprint(finished.data.store.fingerprint)
        parts.model.load_state_dict(finished.model.state_dict())
        # DDP hands the first process's weights to the others, so nodes need no shared disk.
        if self.is_rank_zero and self._keeps_checkpoints(parts) and self.folder.best.exists():
            best = self.folder.keep_cross_entropy_best()
            start_from(parts.model, parts.data.store, best, self.folder.best_cross_entropy)
            if self.folder.last.exists():  # a Trainer that spawned its processes has no step count here
                steps = checkpoints.read(self.folder.last)["global_step"]
        return parts, steps

    def _train(self, parts: Any, phase: str, resumed: Path | None, first_step: int) -> None:
        options = dict(parts.trainer)
        callbacks = as_list(options["callbacks"])
        if phase == SelfCritical.phase:
            callbacks += [parts.self_critical, *as_list(parts.reward)]
            options["max_epochs"] = parts.self_critical.epochs
            parts.data.length_pool = 1  # the samples' lengths set this phase's cost, not the references'
            rewards = " and ".join(type(reward).__name__ for reward in as_list(parts.reward))
            rank_zero_info(
                f"Self-critical phase: {counted(parts.self_critical.epochs, 'epoch')} with {rewards}, "
                f"at learning rate {parts.self_critical.learning_rate:g}"
            )
        if not options["fast_dev_run"]:
            # Without these two, `fit -c config.yaml` repeats the run in a new folder.
            config = self.config | {"out": None, "ckpt_path": None}
            callbacks.append(RunMetadata(self.folder.config, config, first_step))
        callbacks += [ValidateLastEpoch(), ValidationSummary(), ReleaseFreedMemory()]
        callbacks += [Announcement()] * (first_step == 0)
        if self._keeps_checkpoints(parts):
            best_score = self.folder.best_score(self.monitor) if self.is_rank_zero else None
            callbacks.append(
                RunCheckpoints(self.folder.path, best_score=best_score, job=self.job, monitor=self.monitor)
            )
        logs = False
        if not (options["fast_dev_run"] or options["barebones"]):
            callbacks.append(self.examples)
            logs = options["logger"] is not False
        if logs:
            options["logger"] = MetricsFile(self.folder.path, phase)
        trainer = self.trainer = make_trainer(
            options | {"callbacks": callbacks, "default_root_dir": self.folder.path}
        )
        if logs:
            trainer.loggers += self.loggers.start(trainer, parts.trainer.logger, self.folder.path)
        if type(trainer.strategy.checkpoint_io) is TorchCheckpointIO:  # any other is the user's choice
            trainer.strategy.checkpoint_io = AtomicCheckpointIO()
        if not resumed:
            set_lightnings_checkpoints_aside(self.folder.path)
        with wandb_run.dir_for_spawn(trainer), refusals_explained():
            trainer.fit(parts.model, datamodule=parts.data, ckpt_path=resumed, weights_only=True)

    def _keeps_checkpoints(self, parts: Any) -> bool:
        options = parts.trainer
        return not (options.fast_dev_run or options.barebones or options.enable_checkpointing is False)

    def _log_best(self) -> str | None:
        """Log `best.ckpt`, and return a line that describes it."""
        if not (self.is_rank_zero and self.folder.best.exists()):
            return None
        best = checkpoints.read(self.folder.best)
        saved = best[checkpoints.KEY]
        self.loggers.log_best(best)
        if (score := self.folder.best_score(self.monitor)) is None:
            return f"No validation chose among the epochs. The last weights are in {self.folder.best}"
        moment = f"{saved['phase'].replace('_', '-')} epoch {best['epoch']}"
        measure = f"{label_of(self.monitor)} {score:.2f}"
        return f"The best checkpoint, with {measure} at {moment}, is {self.folder.best}"
