"""Every recipe on a CUDA device, in each precision, against the CPU."""

import pytest
import torch

import paracap
from paracap.training.recipes import find_recipe, read_recipe, shipped_recipes
from paracap.vision.devices import full_precision
from tests.running import fit, logged

TOLERANCES = {"32-true": 2e-3, "16-mixed": 1e-2, "bf16-mixed": 3e-2}  # cuDNN's float32 is TF32
RECIPES = sorted(set(shipped_recipes()) - {"small", "pretrained"})
# The devices draw different dropout masks, and the weights barely move so that rounding cannot build up.
SAME = [
    "--model.dropout=0",
    "--model.learning_rate=1e-6",
    "--trainer.devices=1",
    "--trainer.limit_train_batches=2",
    "--trainer.limit_val_batches=1",
    "--trainer.check_val_every_n_epoch=1",
    "--data.max_words=5",
    "--data.max_sentences=3",
]


def on_gpu(precision):
    flags = ["--trainer.accelerator=cuda"]
    if precision != "16-mixed":
        return [*flags, f"--trainer.precision={precision}"]
    # From its usual scale, the scaler would skip these few steps.
    return [*flags, "--trainer.plugins=tests.gpu.scaler.LowScale"]


@pytest.fixture(scope="module", params=RECIPES)
def on_cpu(request, scene_store, tmp_path_factory):
    """A recipe, and the folder of its first phase on the CPU."""
    folder = tmp_path_factory.mktemp(request.param)
    return request.param, fit(scene_store, folder, request.param, *SAME, "--reward=null")


def column(run, name, phase="cross_entropy"):
    return [float(row[name]) for row in logged(run, name) if row["phase"] == phase]


@pytest.mark.parametrize("precision", TOLERANCES)
def test_both_phases_run_and_the_first_has_the_cpus_losses(precision, on_cpu, scene_store, tmp_path):
    (recipe, expected), tolerance = on_cpu, TOLERANCES[precision]
    has_reward = read_recipe(find_recipe(recipe)).get("reward")
    reward = [] if has_reward else ["--reward=IncrementalReward"]
    run = fit(scene_store, tmp_path, recipe, *SAME, *reward, *on_gpu(precision))

    assert_like(run, expected, tolerance)


def assert_like(run, expected, tolerance):
    for name, slack in [("train/loss", 1), ("val/loss", 1), ("train/gradient_norm", 3)]:
        assert column(run, name) == pytest.approx(column(expected, name), rel=slack * tolerance), name
    assert len(column(run, "train/reward", "self_critical")) == 2
    assert len(column(run, "train/gradient_norm", "self_critical")) == 2  # only a finite one is logged
    last = torch.load(run / "last.ckpt", "cpu", weights_only=True)["state_dict"]
    assert all(one.isfinite().all() for one in last.values())


@pytest.mark.parametrize("method", ["greedy", "beam", "sample", "mbr", "consensus"])
def test_a_checkpoint_writes_the_cpus_paragraphs(method, trained, scene_store):
    on = {device: paracap.load(trained / "best.ckpt", device=device) for device in ("cpu", "cuda")}
    with full_precision(torch.device("cuda")):
        written = {device: one.caption_store(scene_store, method=method) for device, one in on.items()}
    assert written["cuda"] == written["cpu"]
