import signal

import pytest
from torch.testing import assert_close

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
