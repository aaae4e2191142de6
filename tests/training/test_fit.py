import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml
from pytorch_lightning import Trainer
from torch.testing import assert_close

import paracap
from paracap import ParacapError
from paracap.models import Bypass
from paracap.models.base import checkpoint as checkpoints
from paracap.rewards import ReplacementReward, SelfCritical
from paracap.training.recipes import shipped_recipes
from tests import tiny
from tests.running import arguments, checkpoint, environment, fit, in_process, logged, recorder, weights
from tests.training.probes import Poison

BRIEF = [
    "--trainer.limit_train_batches=2",
    "--trainer.limit_val_batches=1",
    "--trainer.check_val_every_n_epoch=1",
]


@pytest.mark.parametrize("recipe", sorted(set(shipped_recipes()) - {"small", "pretrained"}))
def test_every_shipped_recipe_trains_under_the_small_overlay(recipe, scene_store, tmp_path):
    args = arguments(scene_store, tmp_path, recipe, *BRIEF)
    in_process([*args[:3], "-c", "small", *args[3:]])
    rewarded = yaml.safe_load((tmp_path / "config.yaml").read_text())["reward"] is not None
    assert [row["phase"] for row in logged(tmp_path, "val/cider")] == ["cross_entropy", "self_critical"][
        : 1 + rewarded
    ]
    assert (tmp_path / "best_xe.ckpt").exists() == rewarded
    assert all(paracap.load(tmp_path / "best.ckpt").caption_store(scene_store).values())


def test_each_validation_logs_losses_grounding_scores_and_paragraphs(trained, scene_store):
    rows = logged(trained, "val/cider")
    assert [row["epoch"] for row in rows] == ["0", "1", "2"]
    assert all(
        row[f"val/{name}"]
        for row in rows
        for name in ("loss", "loss_words", "loss_tags", "loss_stop", "grounding_gap", "bleu4")
    )
    examples = list(map(json.loads, (trained / "paragraphs.jsonl").read_text().splitlines()))
    assert [one["image_id"] for one in examples] == scene_store.splits["val"] * 3

    best = max(float(row["val/cider"]) for row in rows)
    written = paracap.load(trained / "best.ckpt").caption_store(scene_store, "val")
    assert paracap.score(written, scene_store, metrics="cider")["cider"] == pytest.approx(best, abs=1e-3)
    assert checkpoint(trained / "last.ckpt")["global_step"] == 3 * 6


def test_the_rate_follows_the_papers_schedule(scene_store, tmp_path):
    fit(
        scene_store,
        tmp_path,
        "bypass_xe",
        "--trainer.max_epochs=7",
        "--trainer.limit_train_batches=1",
        "--trainer.limit_val_batches=0",
    )
    rates = [float(row["train/learning_rate"]) for row in logged(tmp_path, "train/learning_rate")]
    assert rates == pytest.approx([0.01] * 3 + [0.008] * 3 + [0.0064])
    assert_close(weights(tmp_path / "best.ckpt"), weights(tmp_path / "last.ckpt"))  # no validation chose


def test_the_second_phase_starts_from_the_best_weights_with_a_fresh_optimiser(scene_store, tmp_path):
    # The rate soars after the first epoch, so the last weights are not the best.
    soaring = ["--model.lr_decay=30", "--model.lr_decay_epochs=2", "--trainer.max_epochs=3"]
    run = fit(
        scene_store, tmp_path / "run", "bypass", *soaring, "--self_critical.epochs=2", *recorder(tmp_path)
    )
    first, second = (torch.load(tmp_path / f"{phase}-0.pt") for phase in ("cross_entropy", "self_critical"))
    assert_close(second["first"], weights(run / "best_xe.ckpt"))
    assert not torch.equal(second["first"]["word_head.weight"], first["last"]["word_head.weight"])
    optimiser = checkpoint(run / "last.ckpt")["optimizer_states"][0]
    assert (optimiser["state"][0]["step"], optimiser["param_groups"][0]["initial_lr"]) == (12, 0.001)

    assert [int(row["step"]) for row in logged(run, "train/loss")] == list(range(30))
    names = ("reward", "baseline", "entropy", "words", "bad_endings", "advantage_size_1")
    assert all(len(logged(run, f"train/{name}")) == 12 for name in names)
    best = max(float(row["val/cider"]) for row in logged(run, "val/cider"))
    assert checkpoint(run / "best.ckpt")["paracap"]["val_cider"] == pytest.approx(best)


def test_init_from_starts_the_second_phase_at_once_and_takes_the_checkpoints_model(
    trained, scene_store, tmp_path
):
    rewards = [
        {"class_path": "CoverageReward"},
        {"class_path": "RepetitionPenalty", "init_args": {"weight": 0.5}},
    ]
    settings = {
        "reward": rewards,
        "self_critical.epochs": 1,
        "trainer.logger": [],
        "trainer.accelerator": "cpu",
    }
    settings["trainer.callbacks"] = [
        {"class_path": "tests.training.probes.Recorder", "init_args": {"folder": str(tmp_path)}}
    ]
    run = paracap.fit(
        data=scene_store.path, out=tmp_path / "run", init_from=trained / "best.ckpt", settings=settings
    )
    assert [row["phase"] for row in logged(run, "val/cider")] == ["self_critical"]
    assert_close(torch.load(tmp_path / "self_critical-0.pt")["first"], weights(trained / "best.ckpt"))


def test_the_call_takes_an_open_store_and_reads_its_start_once(trained, scene_store, tmp_path, monkeypatch):
    reads, read = [], checkpoints.read
    monkeypatch.setattr(checkpoints, "read", lambda path: reads.append(Path(path)) or read(path))
    settings = {"trainer.fast_dev_run": True, "trainer.accelerator": "cpu"}
    paracap.fit(data=scene_store, out=tmp_path, init_from=trained / "best.ckpt", settings=settings)
    assert reads == [trained / "best.ckpt"]


def test_a_reward_is_a_callback_of_any_trainer(scene_store, tmp_path):
    data = paracap.ParagraphDataModule(scene_store.path)
    model = Bypass(data.spec, **tiny.SIZES)
    callbacks = [ReplacementReward(), SelfCritical(learning_rate=0.02)]
    trainer = Trainer(
        accelerator="cpu", max_steps=2, callbacks=callbacks, logger=False, default_root_dir=tmp_path
    )
    trainer.fit(model, data)
    assert trainer.callback_metrics["train/learning_rate"] == pytest.approx(0.02)
    assert trainer.callback_metrics["train/reward"].isfinite()
    assert model.objective.phase == "cross_entropy"


@pytest.mark.parametrize(
    ("recipe", "flags", "steps"),
    [
        ("bypass", ["--trainer.precision=bf16-mixed", "--trainer.gradient_clip_val=1"], 6),
        ("cae_lstm", ["--trainer.precision=bf16-mixed", "--trainer.accumulate_grad_batches=4"], 2),
        ("bypass_incremental", ["--trainer.precision=bf16-true", *BRIEF], 2),
        ("tdc", ["--trainer.precision=64-true", *BRIEF], 2),
        ("bypass", ["--trainer.max_steps=2", "--trainer.val_check_interval=1"], 2),
        ("bypass", ["--trainer.overfit_batches=2", "--trainer.deterministic=warn"], 2),
        ("bypass", ["--trainer.reload_dataloaders_every_n_epochs=1", "--trainer.num_sanity_val_steps=2"], 6),
    ],
)
def test_trainer_flags_hold_in_both_phases(recipe, flags, steps, scene_store, tmp_path):
    fit(scene_store, tmp_path, recipe, *flags)
    torch.use_deterministic_algorithms(False)
    phases = [row["phase"] for row in logged(tmp_path, "train/loss")]
    assert phases == ["cross_entropy"] * steps + ["self_critical"] * steps
    assert all(one.isfinite().all() for one in weights(tmp_path / "last.ckpt").values())


@pytest.mark.parametrize(
    ("flags", "files"),
    [
        (["--trainer.fast_dev_run=true"], set()),
        (["--trainer.enable_checkpointing=false"], {"config.yaml", "metrics.csv", "paragraphs.jsonl"}),
        (
            ["--trainer.barebones=true", "--trainer.logger=false", "--trainer.log_every_n_steps=0"],
            {"config.yaml"},
        ),
    ],
)
def test_flags_that_switch_files_off(flags, files, scene_store, tmp_path):
    fit(scene_store, tmp_path, "bypass", *flags)
    assert {path.name for path in tmp_path.iterdir()} - {".fit.lock"} == files


def test_accumulation_gives_the_gradient_of_one_larger_batch(scene_store, tmp_path):
    def first_gradient(*flags):
        fit(
            scene_store,
            tmp_path / flags[0],
            "bypass_xe",
            "--model.dropout=0",
            "--trainer.max_steps=1",
            "--data.length_pool=1",  # so that both see the same eight paragraphs
            *recorder(tmp_path),
            *flags,
        )
        return torch.load(tmp_path / "cross_entropy-0.pt")["gradients"][0]

    accumulated = first_gradient("--data.batch_size=4", "--trainer.accumulate_grad_batches=2")
    assert_close(accumulated, first_gradient("--data.batch_size=8"), atol=1e-4, rtol=1e-4)


def test_a_nan_gradient_stops_before_the_update_and_names_the_images(scene_store, tmp_path):
    with pytest.raises(ParacapError, match="not finite at step 8") as stopped:
        fit(
            scene_store,
            tmp_path,
            "bypass_xe",
            "--trainer.max_epochs=2",
            "--trainer.callbacks+=tests.training.probes.Poison",
        )
    assert ", ".join(Poison.images) in str(stopped.value)
    assert all(one.isfinite().all() for one in weights(tmp_path / "last.ckpt").values())


def test_test_takes_the_checkpoints_settings_unless_a_flag_was_typed(trained, scene_store):
    def words(*flags):
        args = [
            "test",
            f"--ckpt_path={trained / 'best.ckpt'}",
            "--model.metrics=[diagnostics]",
            "--trainer.accelerator=cpu",
        ]
        return in_process([*args, *flags])["test/words"]

    assert words("--decoding.max_sentences=1", "--decoding.max_words=2") <= 2 < words()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--data.path=nowhere"], "nowhere"),
        (["-c", "bypas"], "neither a file nor a shipped recipe.*bypass"),
        (["--data.batch_size=0"], "batch_size must be at least 1"),
        (["--model.hidden_size=0"], "hidden_size must be at least 1"),
        (["--trainer.accelerator=abacus"], "trainer settings are refused.*abacus"),
        (["--model.hiden_size=3"], "^[^\n]*'hiden_size' is not accepted[^\n]*$"),
        (["--model.metrics=[spice]"], "spice"),
        (["--decoding.temperature=0"], "temperature must be above 0"),
        (["--reward=ParagraphReward", "--reward.baseline=leave_one_out"], "samples to 2 or more"),
        (["--init_from={trained}/best.ckpt", "--model.hidden_size=20"], "hidden_size 16, not 20"),
        (["--init_from={trained}/best.ckpt", "--model=UpDown"], "holds a paracap.models.Bypass"),
        (["--ckpt_path={trained}/best.ckpt"], "weights only"),
        (["--ckpt_path={trained}/last.ckpt", "--model.learning_rate=0.5"], "cannot change it to 0.5"),
        (["--out={trained}"], "already holds a run"),
    ],
)
def test_mistakes_are_refused_before_training(flags, message, trained, scene_store, tmp_path):
    with pytest.raises(ParacapError, match=message):
        fit(scene_store, tmp_path, "bypass_xe", *(flag.format(trained=trained) for flag in flags))
    assert not (tmp_path / "metrics.csv").exists()


def test_the_store_comes_from_the_environment_and_runs_are_numbered(scene_store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PARACAP_DATA", str(scene_store.path))
    args = [
        one for one in arguments(scene_store, "", "updown", *BRIEF) if not one.startswith(("--out", "--data"))
    ]
    assert [in_process(args) for _ in range(2)] == [Path("runs/updown/0"), Path("runs/updown/1")]
    monkeypatch.delenv("PARACAP_DATA")
    repeated = in_process(["fit", "-c", "runs/updown/0/config.yaml"])
    assert_close(
        weights(repeated / "last.ckpt"), weights(tmp_path / "runs/updown/0/last.ckpt"), atol=0, rtol=0
    )


def test_lightning_fit_without_data_says_first_that_it_takes_the_demo_scenes(tmp_path):
    script = Path(sys.executable).with_name("lightning")
    args = [script, "fit", "-c", "bypass", "-c", "small", "--trainer.fast_dev_run=true"]
    env = environment(XDG_CACHE_HOME=str(tmp_path))
    done = subprocess.run(
        args, env=env, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == 0, done.stdout
    assert "demo scenes" in done.stdout.splitlines()[0]


def test_each_phase_validates_its_last_epoch_and_prints_repeats_and_length(scene_store, tmp_path, capsys):
    flags = ["--trainer.max_epochs=3", "--trainer.check_val_every_n_epoch=2"]
    run = fit(scene_store, tmp_path, "updown_self_critical", *flags, "--trainer.enable_progress_bar=true")
    rows, printed = logged(run, "val/cider"), " ".join(capsys.readouterr().out.split())
    assert [(row["phase"], row["epoch"]) for row in rows] == [
        ("cross_entropy", "1"),
        ("cross_entropy", "2"),
        ("self_critical", "0"),
    ]
    for row in rows:
        repeats = float(row["val/immediate_repetition"]) + float(row["val/delayed_repetition"])
        assert f"{repeats:.0f}% repeats, {float(row['val/words']):.0f} words in" in printed
