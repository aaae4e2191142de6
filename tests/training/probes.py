"""Callbacks and rewards that tests name in a run's configuration."""

import json
import os
import signal
import time
from pathlib import Path

import psutil
import torch
from pytorch_lightning import Callback
from pytorch_lightning.plugins.io import TorchCheckpointIO

from paracap.rewards import ParagraphReward
from paracap.training.checkpoints import RunCheckpoints


class Kill(Callback):
    """Sends this process a signal during one batch, if $KILL_WITH names one."""

    def __init__(self, phase: str, step: int):
        self.moment = (phase, step)

    def on_train_start(self, trainer, model):
        next(one for one in trainer.callbacks if isinstance(one, RunCheckpoints)).every_steps = 4

    def on_train_batch_start(self, trainer, model, *_):
        if (model.objective.phase, trainer.global_step) == self.moment and "KILL_WITH" in os.environ:
            os.kill(os.getpid(), getattr(signal, os.environ["KILL_WITH"]))


class TerminateJob(Callback):
    """Sends SIGTERM to all of the run's processes, as a cluster does, and makes W&B's last upload slow."""

    def __init__(self, step: int, uploaded: str):
        self.step = step
        self.uploaded = Path(uploaded)

    def on_train_batch_start(self, trainer, *_):
        if trainer.is_global_zero and trainer.global_step == self.step:
            import wandb

            def finish(real=wandb.finish, **options):
                time.sleep(9)  # Lightning looks at the other ranks every five seconds
                self.uploaded.touch()
                real(**options)

            wandb.finish = finish
            for process in [*psutil.Process().children(recursive=True), psutil.Process()]:
                process.terminate()
            time.sleep(1)  # for the signals to arrive within this step


class PoisonSecondRank(Callback):
    """In the first of two accumulated batches."""

    def on_train_batch_start(self, trainer, model, batch, batch_idx):
        if (trainer.global_rank, batch_idx) == (1, 2):
            print("poisoned:", ", ".join(batch.image_ids), flush=True)
            batch.regions.features[0, 0, 0] = torch.nan


class Recorder(Callback):
    """Saves this rank's weights at each phase's ends, and its gradients before each update."""

    def __init__(self, folder: str):
        self.folder = Path(folder)
        self.gradients = []

    def on_train_start(self, trainer, model):
        self.first = {name: value.clone() for name, value in model.state_dict().items()}

    def on_before_optimizer_step(self, trainer, model, optimizer):
        self.gradients.append(
            {name: one.grad.clone() for name, one in model.named_parameters() if one.grad is not None}
        )

    def on_train_end(self, trainer, model):
        saved = {"first": self.first, "gradients": self.gradients, "last": model.state_dict()}
        torch.save(saved, self.folder / f"{model.objective.phase}-{trainer.global_rank}.pt")


class Poison(Callback):
    def on_train_batch_start(self, trainer, model, batch, batch_idx):
        if (trainer.current_epoch, batch_idx) == (1, 2):
            type(self).images = batch.image_ids
            batch.regions.features[0, 0, 0] = torch.nan


class MarkingCheckpointIO(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint, path, storage_options=None):
        super().save_checkpoint(checkpoint | {"marked": True}, path, storage_options)


class NoteSamples(ParagraphReward):
    """Notes the random state and the samples of this rank."""

    def __init__(self, folder: str):
        super().__init__()
        self.folder = Path(folder)

    def credit(self, rollout):
        with (self.folder / f"samples-{torch.distributed.get_rank()}.jsonl").open("a") as file:
            print(json.dumps([rollout.references, rollout.samples]), file=file)
        return super().credit(rollout)


class SameOnAllRanks(Callback):
    def on_train_end(self, trainer, model):
        for name, parameter in model.named_parameters():
            assert torch.equal(*model.all_gather(parameter.detach())), f"the ranks differ in {name}"
