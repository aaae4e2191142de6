import os
import shutil
import signal

import pytest
from torch.testing import assert_close

from paracap import ParacapError
from tests.running import arguments, checkpoint, command, environment, fit, in_process, logged, weights

# Six steps an epoch, with dropout, sampling and a rate that changes at each epoch.
LENGTH = ["--trainer.max_epochs=2", "--self_critical.epochs=2", "--model.lr_decay_epochs=1"]


@pytest.fixture(scope="module")
def uninterrupted(scene_store, tmp_path_factory):
    return fit(scene_store, tmp_path_factory.mktemp("whole"), "bypass", *LENGTH)


def assert_same_run(run, other):
    for name in ("last.ckpt", "best.ckpt", "best_xe.ckpt"):
        assert_close(weights(run / name), weights(other / name), atol=0, rtol=0)
    for column in ("train/loss", "val/cider"):
        # Steps between the last checkpoint and a kill are logged twice, alike.
        assert {(row["step"], row[column]) for row in logged(run, column)} == {
            (row["step"], row[column]) for row in logged(other, column)
        }


@pytest.mark.parametrize(
    ("name", "phase", "step", "kept_steps"),
    [
        ("SIGTERM", "cross_entropy", 8, 9),
        ("SIGKILL", "cross_entropy", 9, 8),
        ("SIGKILL", "self_critical", 1, 12),  # last.ckpt is still the first phase's
        ("SIGTERM", "self_critical", 5, 6),  # the last batch of an epoch
        ("SIGKILL", "self_critical", 10, 8),
    ],
)
def test_a_killed_and_resumed_run_equals_an_uninterrupted_one(
    name, phase, step, kept_steps, uninterrupted, scene_store, tmp_path
):
    kill = [
        "--trainer.callbacks+=tests.training.probes.Kill",
        f"--trainer.callbacks.phase={phase}",
        f"--trainer.callbacks.step={step}",
    ]
    killed = command(
        *arguments(scene_store, tmp_path, "bypass", *LENGTH, *kill),
        check=False,
        env=environment(KILL_WITH=name),
    )
    assert killed.returncode == (128 + signal.SIGTERM if name == "SIGTERM" else -signal.SIGKILL), (
        killed.stderr
    )
    assert checkpoint(tmp_path / "last.ckpt")["global_step"] == kept_steps
    in_process(["fit", "--ckpt_path", str(tmp_path / "last.ckpt")])
    assert_same_run(tmp_path, uninterrupted)


@pytest.mark.parametrize(
    "loading", [[], ["--data.num_workers=1"], ["--trainer.reload_dataloaders_every_n_epochs=1"]]
)
@pytest.mark.parametrize("steps", [3, 6])
def test_a_run_cut_short_goes_on_with_the_flags_typed_at_the_resume(
    steps, loading, uninterrupted, scene_store, tmp_path
):
    fit(scene_store, tmp_path, "bypass_xe", *LENGTH, f"--trainer.max_steps={steps}")
    fit(scene_store, tmp_path, "bypass", *LENGTH, *loading, f"--ckpt_path={tmp_path / 'last.ckpt'}")
    assert_same_run(tmp_path, uninterrupted)


def test_resuming_a_finished_run_changes_nothing(scene_store, tmp_path):
    fit(scene_store, tmp_path, "bypass")
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    in_process(["fit", "--ckpt_path", str(tmp_path / "last.ckpt")])
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    """A job's variables, and the file in which its `scontrol` notes its calls."""
    calls, scontrol = tmp_path / "calls", tmp_path / "bin" / "scontrol"
    scontrol.parent.mkdir()
    scontrol.write_text(f'#!/bin/sh\necho "$@" >> "{calls}"\n')
    scontrol.chmod(0o755)
    monkeypatch.setenv("PATH", str(scontrol.parent), prepend=os.pathsep)
    for name, value in {
        "JOB_ID": 77,
        "JOB_NAME": "fit",
        "NTASKS": 1,
        "PROCID": 0,
        "LOCALID": 0,
        "NODEID": 0,
    }.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    monkeypatch.chdir(tmp_path)
    return calls


@pytest.mark.parametrize(
    ("name", "phase", "step", "out"),
    [
        ("SIGUSR1", "cross_entropy", 8, None),
        ("SIGUSR1", "cross_entropy", 11, "run"),  # the phase's last batch
        ("SIGUSR1", "self_critical", 2, "run"),
        ("SIGTERM", "self_critical", 7, None),  # preempted: SLURM requeues it by itself
    ],
)
def test_the_command_that_slurm_starts_again_ends_as_an_uninterrupted_run(
    name, phase, step, out, slurm, uninterrupted, scene_store, tmp_path, monkeypatch
):
    kill = {"class_path": "tests.training.probes.Kill", "init_args": {"phase": phase, "step": step}}
    args = arguments(scene_store, out or "null", "bypass", *LENGTH, f"--trainer.callbacks+={kill}")
    monkeypatch.setenv("KILL_WITH", name)  # a start from step 0 would be stopped again
    with pytest.raises(SystemExit, match="143"):
        in_process(args)
    assert (slurm.exists() and slurm.read_text()) == (name == "SIGUSR1" and "requeue 77\n")

    monkeypatch.setenv("SLURM_RESTART_COUNT", "1")
    run = in_process(args)
    assert run.as_posix() == (out or "runs/bypass/0")
    assert_same_run(run, uninterrupted)
    assert signal.getsignal(signal.SIGUSR1) == signal.SIG_DFL


def test_a_restarted_job_takes_up_only_its_own_run_of_the_same_settings(slurm, scene_store, monkeypatch):
    def run(out, *flags):
        return fit(scene_store, out, "bypass_xe", "--trainer.max_steps=1", *flags).name

    assert [run("null"), run("null", "--seed_everything=1"), run("named")] == ["0", "1", "named"]
    monkeypatch.setenv("SLURM_RESTART_COUNT", "1")
    assert [run("null", f"--seed_everything={seed}") for seed in (0, 1, 2)] == ["0", "1", "2"]
    monkeypatch.setenv("SLURM_JOB_ID", "78")
    with pytest.raises(ParacapError, match="already holds a run"):
        run("named")


def test_a_checkpoint_that_lightnings_requeue_left_is_not_taken(slurm, uninterrupted, scene_store, tmp_path):
    run = fit(scene_store, tmp_path / "run", "bypass_xe", *LENGTH, "--trainer.max_steps=3")
    for folder in (run, tmp_path):
        shutil.copy(run / "last.ckpt", folder / "hpc_ckpt_1.ckpt")
    fit(scene_store, run, "bypass", *LENGTH, f"--ckpt_path={run / 'hpc_ckpt_1.ckpt'}")
    assert_same_run(run, uninterrupted)

    scores = in_process(["validate", f"--ckpt_path={run / 'last.ckpt'}", "--trainer.accelerator=cpu"])
    assert scores["val/loss"] == pytest.approx(float(logged(run, "val/loss")[-1]["val/loss"]))
