"""DDP over NCCL."""

import pytest

from tests.gpu.test_one_gpu import SAME, TOLERANCES, column, on_gpu
from tests.running import arguments, command, fit


@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize("recipe", ["bypass", "cae_lstm"])
def test_two_gpus_have_the_losses_of_one_cpu_and_stay_in_step(recipe, precision, scene_store, tmp_path):
    same = [*SAME, "--trainer.limit_val_batches=1.0"]
    expected = fit(scene_store, tmp_path / "cpu", recipe, *same, "--reward=null")
    two = [
        "--trainer.devices=2",
        "--trainer.strategy=ddp",
        "--trainer.sync_batchnorm=true",
        "--data.batch_size=4",
    ]
    probe = "--trainer.callbacks+=tests.training.probes.SameOnAllRanks"
    run = tmp_path / "gpus"
    command(*arguments(scene_store, run, recipe, *same, *on_gpu(precision), *two, probe))

    for name, slack in [("val/loss", 1), ("train/gradient_norm", 3)]:
        assert column(run, name) == pytest.approx(column(expected, name), rel=slack * TOLERANCES[precision])
    assert len(column(run, "train/reward", "self_critical")) == 2
