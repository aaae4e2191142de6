"""Whole runs of the recipes whose first phase has networks or a schedule of its own."""

import subprocess
import sys

import pytest
from torch.testing import assert_close

from tests.running import arguments, environment, fit, logged, weights

SHORT = ["--data.max_words=5", "--data.max_sentences=3", "--trainer.limit_val_batches=1"]
RECIPES = {"paracnn": [], "rtt_gan": ["--model.critic_steps=2"], "capg_revg": ["--model.kl_steps=4"]}


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_resumed_run_equals_an_uninterrupted_one(recipe, scene_store, tmp_path):
    def last(name, steps, *flags):
        own = [*SHORT, *RECIPES[recipe], f"--trainer.max_steps={steps}", *flags]
        return fit(scene_store, tmp_path / name, recipe, *own) / "last.ckpt"

    whole, stopped = last("whole", 5), last("stopped", 3)
    assert_close(weights(last("stopped", 5, f"--ckpt_path={stopped}")), weights(whole), atol=0, rtol=0)


def test_under_ddp_the_ranks_share_them_and_a_reward_takes_over(scene_store, tmp_path):
    ddp = ["--trainer.devices=2", "--trainer.callbacks+=tests.training.probes.SameOnAllRanks"]
    runs = [
        arguments(scene_store, tmp_path / recipe, recipe, *SHORT, *ddp, "--reward=IncrementalReward")
        for recipe in ("paracnn", "rtt_gan")
    ]
    script = tmp_path / "script.py"
    script.write_text(f"from tests.running import in_process\nfor run in {runs!r}:\n    in_process(run)\n")
    done = subprocess.run(
        [sys.executable, script], env=environment(), capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stderr
    for run in (tmp_path / "paracnn", tmp_path / "rtt_gan"):
        assert len(logged(run, "train/loss_critic")) == len(logged(run, "train/reward")) == 3
        assert any(name.startswith("objective.critic") for name in weights(run / "best_xe.ckpt"))
