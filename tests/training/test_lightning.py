"""Where a run meets Lightning: seeds, checkpoint writers, private counters, `predict` and the terminal."""

import os
import subprocess
import sys

import pytest
import torch
import yaml
from pytorch_lightning import Trainer

import paracap
from paracap.cli.main import main
from paracap.training import phases
from paracap.training.loggers import logger_step
from tests.running import arguments, checkpoint, environment, fit, logged

BRIEF = ["--trainer.limit_train_batches=2", "--trainer.limit_val_batches=0"]
WRITER = {"class_path": "tests.training.probes.MarkingCheckpointIO"}
STRATEGY = {"class_path": "SingleDeviceStrategy", "init_args": {"checkpoint_io": WRITER}}


@pytest.mark.parametrize("flag", ["7", "true", "false"])
def test_the_configuration_records_the_seed_that_was_set(flag, scene_store, tmp_path, monkeypatch):
    for name in ("PL_GLOBAL_SEED", "PL_SEED_WORKERS"):
        monkeypatch.delenv(name, raising=False)
    fit(scene_store, tmp_path, "bypass_xe", *BRIEF, f"--seed_everything={flag}")
    seed = yaml.safe_load((tmp_path / "config.yaml").read_text())["seed_everything"]
    if flag == "false":
        assert seed is False
        assert "PL_GLOBAL_SEED" not in os.environ
    else:
        assert (os.environ["PL_GLOBAL_SEED"], os.environ["PL_SEED_WORKERS"]) == (str(seed), "1")
        assert flag in ("true", str(seed))


@pytest.mark.parametrize(("key", "value"), [("plugins", WRITER), ("strategy", STRATEGY)])
def test_a_users_checkpoint_writer_is_kept(key, value, scene_store, tmp_path):
    fit(scene_store, tmp_path, "bypass_xe", *BRIEF, f"--trainer.{key}={yaml.safe_dump(value)}")
    assert checkpoint(tmp_path / "last.ckpt")["marked"]


def test_the_default_checkpoint_writer_is_the_atomic_one(scene_store, tmp_path, monkeypatch):
    monkeypatch.setattr(
        phases.AtomicCheckpointIO,
        "save_checkpoint",
        lambda _, saved, path, **__: torch.save(saved | {"atomic": True}, path),
    )
    fit(scene_store, tmp_path, "bypass_xe", *BRIEF)
    assert checkpoint(tmp_path / "last.ckpt")["atomic"]


def test_lightnings_own_callbacks_log_on_the_step_of_both_phases(scene_store, tmp_path):
    monitor = ["--trainer.callbacks+=LearningRateMonitor", "--trainer.callbacks.logging_interval=step"]
    fit(scene_store, tmp_path, "bypass", *BRIEF, *monitor)
    column = next(name for name in logged(tmp_path, "step")[0] if name.startswith("lr-"))
    assert [row["step"] for row in logged(tmp_path, column)] == ["0", "1", "2", "3"]


def test_without_the_step_counter_the_step_is_the_trainers():
    trainer = Trainer(accelerator="cpu", logger=False)
    del trainer.fit_loop.epoch_loop._batches_that_stepped
    assert logger_step(trainer) == trainer.global_step


def test_without_the_batch_counter_the_epoch_starts_again(scene_store):
    data = paracap.ParagraphDataModule(scene_store.path, batch_size=8)
    data.trainer = Trainer(accelerator="cpu", logger=False)
    data.trainer.fit_loop.epoch_loop.batch_progress.current.processed = 4
    assert len(list(data.train_dataloader())) == 2
    del data.trainer.fit_loop.epoch_loop.batch_progress
    assert len(list(data.train_dataloader())) == 6


@pytest.mark.parametrize("split", ["test", "val"])
def test_a_trainer_and_the_command_predict_the_paragraphs_of_caption(split, trained, scene_store, capsys):
    captioner = paracap.load(trained / "best.ckpt")
    expected = captioner.caption_store(scene_store, split)
    data = paracap.ParagraphDataModule(scene_store.path, eval_batch_size=2, predict_split=split)
    batches = Trainer(accelerator="cpu", logger=False).predict(captioner.model, data)
    assert {image: text for batch in batches for image, text in batch.items()} == expected

    flags = [
        f"--data.predict_split={split}",
        "--trainer.accelerator=cpu",
        "--trainer.enable_progress_bar=false",
    ]
    capsys.readouterr()
    main(["predict", f"--ckpt_path={trained / 'best.ckpt'}", *flags])
    assert dict(line.split("\t") for line in capsys.readouterr().out.splitlines()) == expected


def test_the_terminal_follows_both_phases_and_ends_with_the_best_checkpoint(scene_store, tmp_path):
    flags = [
        "--trainer.enable_progress_bar=true",
        "--trainer.callbacks+=TQDMProgressBar",
        "--trainer.max_epochs=2",
    ]
    # Unbuffered, so that the two streams keep the order that a terminal shows.
    args = [sys.executable, "-u", "-m", "paracap", *arguments(scene_store, tmp_path, "bypass", *flags)]
    shown = subprocess.check_output(args, env=environment(), stderr=subprocess.STDOUT, text=True, timeout=240)
    first, second = shown.split(
        "\nSelf-critical phase: 1 epoch with ReplacementReward, at learning rate 0.001\n"
    )
    assert ("train/loss_per_word=" in first, "train/reward=" in second) == (True, True)
    assert "train/loss=" not in shown
    summaries = [line for line in shown.splitlines() if ": CIDEr" in line]
    assert [line.removeprefix("\x1b[A").split()[0] for line in summaries] == [
        *["cross-entropy"] * 2,
        "self-critical",
    ]

    best = max(logged(tmp_path, "val/cider"), key=lambda row: float(row["val/cider"]))
    moment = f"{best['phase'].replace('_', '-')} epoch {best['epoch']}"
    assert (
        shown.partition("\nNext: ")[0]
        .rstrip()
        .endswith(f"CIDEr {float(best['val/cider']):.2f} at {moment}, is {tmp_path / 'best.ckpt'}")
    )
