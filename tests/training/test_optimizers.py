"""The optimiser, the rate and the gradient's norm, under `fit` and under a Trainer of one's own."""

import pytest
import torch
from pytorch_lightning import Trainer
from pytorch_lightning.plugins import MixedPrecision
from torch.testing import assert_close

import paracap
from paracap import ParacapError
from paracap.models import Bypass
from paracap.rewards import ReplacementReward, SelfCritical
from tests import tiny
from tests.running import checkpoint, fit, in_process, logged, recorder, weights

BRIEF = ["--trainer.limit_train_batches=2", "--trainer.limit_val_batches=0"]
TWO_EPOCHS = [*BRIEF, "--trainer.max_epochs=2", "--self_critical.epochs=2", "--model.lr_decay_epochs=1"]
SGD = ["--optimizer=SGD", "--optimizer.lr=0.004"]
HALVING = ["--lr_scheduler=ExponentialLR", "--lr_scheduler.gamma=0.5"]
RESTARTS = [
    "--lr_scheduler=CosineAnnealingWarmRestarts",
    "--lr_scheduler.T_0=2",
]  # it sets, and does not scale
PLATEAU = {
    "class_path": "pytorch_lightning.cli.ReduceLROnPlateau",
    "init_args": {"monitor": "train/gradient_norm", "patience": 0, "threshold": 1.0},
}


class OwnOptimizer(Bypass):
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.003)


def rates(run):
    return [1000 * float(row["train/learning_rate"]) for row in logged(run, "train/learning_rate")]


def own_trainer(**options):
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    return Trainer(accelerator="cpu", limit_train_batches=2, limit_val_batches=0, **quiet | options)


@pytest.fixture
def data(scene_store):
    return paracap.ParagraphDataModule(scene_store.path)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (SGD, [4, 4, 4, 4, 1, 1, 1, 1]),
        (HALVING, [10, 10, 5, 5, 1, 1, 0.5, 0.5]),
        ([*SGD, f"--lr_scheduler={PLATEAU}"], [4, 4, 0.4, 0.4, 1, 1, 0.1, 0.1]),
        (["--model.warmup_steps=4"], [2.5, 5, 6, 8, 0.25, 0.5, 0.6, 0.8]),
        ([*SGD, *RESTARTS, "--model.warmup_steps=4"], [1, 2, 1.5, 2, 0.25, 0.5, 0.375, 0.5]),
    ],
)
def test_each_phase_starts_its_own_optimiser_scheduler_and_warm_up(flags, expected, scene_store, tmp_path):
    assert rates(fit(scene_store, tmp_path, "bypass", *TWO_EPOCHS, *flags)) == pytest.approx(expected)


def test_the_update_is_the_named_optimisers_at_the_logged_rate(scene_store, tmp_path):
    flags = [*SGD, "--model.warmup_steps=2", "--trainer.max_steps=1", *BRIEF, *recorder(tmp_path)]
    assert rates(fit(scene_store, tmp_path, "bypass_xe", *flags)) == pytest.approx([2])
    seen, name = torch.load(tmp_path / "cross_entropy-0.pt"), "word_head.weight"
    assert_close(seen["last"][name], seen["first"][name] - 0.002 * seen["gradients"][0][name])


def test_a_resume_keeps_the_optimiser_and_refuses_another(scene_store, tmp_path):
    flags = ["--optimizer=RMSprop", *HALVING, "--model.warmup_steps=9", "--trainer.max_epochs=2"]
    whole = fit(scene_store, tmp_path / "whole", "bypass_xe", *flags)
    last = fit(scene_store, tmp_path / "cut", "bypass_xe", *flags, "--trainer.max_steps=3") / "last.ckpt"
    for change in ("--optimizer.momentum=0.5", "--lr_scheduler.gamma=0.9"):
        with pytest.raises(ParacapError, match="a resumed run cannot change it"):
            in_process(["fit", f"--ckpt_path={last}", change])
    in_process(["fit", f"--ckpt_path={last}", "--trainer.max_steps=-1"])
    assert_close(weights(last), weights(whole / "last.ckpt"), atol=0, rtol=0)


def test_the_flag_replaces_a_models_own_optimiser_and_says_so(scene_store, tmp_path):
    own = f"--model={__name__}.OwnOptimizer"
    with pytest.warns(UserWarning, match="replace OwnOptimizer.configure_optimizers"):
        assert rates(fit(scene_store, tmp_path, "bypass_xe", *BRIEF, own, *SGD)) == pytest.approx([4, 4])


def test_a_reward_trains_at_its_own_rate_from_a_cross_entropy_checkpoint(data, trained):
    model = Bypass.load_from_checkpoint(trained / "last.ckpt")
    trainer = own_trainer(max_epochs=4, callbacks=[ReplacementReward(), SelfCritical(learning_rate=1e-6)])
    trainer.fit(model, data, ckpt_path=trained / "last.ckpt")
    assert trainer.callback_metrics["train/learning_rate"] == pytest.approx(1e-6)
    steps = trainer.global_step - checkpoint(trained / "last.ckpt")["global_step"]
    assert next(iter(trainer.optimizers[0].state.values()))["step"] == steps > 0


def test_a_rate_that_a_restored_optimiser_overrules_is_told(data, trained):
    model = Bypass.load_from_checkpoint(trained / "last.ckpt", learning_rate=0.5)
    with pytest.warns(UserWarning, match=r"learning_rate is 0.5, but .* 0.01.*last.ckpt"):
        own_trainer(max_epochs=4).fit(model, data, ckpt_path=trained / "last.ckpt")


def test_a_rate_that_ones_own_optimiser_overrules_is_told(data):
    trainer = own_trainer(max_epochs=1, callbacks=[ReplacementReward(), SelfCritical(learning_rate=1e-6)])
    with pytest.warns(UserWarning, match=r"learning_rate is 1e-06, but .* 0.003.*configure_optimizers"):
        trainer.fit(OwnOptimizer(data.spec, **tiny.SIZES), data)


@pytest.mark.parametrize("clipping", [None, 1e6], ids=["fused", "not fused"])
def test_the_gradient_norm_under_a_scaler_is_the_true_one(clipping, data):
    def norm(**options):
        trainer = own_trainer(max_steps=1, gradient_clip_val=clipping, **options)
        trainer.fit(tiny.model("updown", data.spec, dropout=0).train(), data)
        return float(trainer.callback_metrics["train/gradient_norm"])

    scaler = torch.amp.GradScaler("cpu", init_scale=64)
    assert norm(plugins=MixedPrecision("16-mixed", "cpu", scaler)) == pytest.approx(norm(), rel=0.02)


def test_an_overflow_under_a_scaler_is_skipped_and_not_logged(data):
    scaler = torch.amp.GradScaler("cpu", init_scale=2.0**40)
    trainer = own_trainer(max_steps=1, plugins=MixedPrecision("16-mixed", "cpu", scaler))
    trainer.fit(tiny.model("updown", data.spec).train(), data)
    assert scaler.get_scale() == 2.0**39
    assert "train/gradient_norm" not in trainer.callback_metrics
