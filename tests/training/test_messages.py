"""What `fit` prints, and what it says of wrong settings."""

import json
import shlex

import pytest
import yaml
from torch.testing import assert_close

import paracap
from paracap import ParacapError
from paracap.cli.main import main
from paracap.data.scenes import write_scenes
from tests.running import arguments, command, fit, in_process, weights

RECIPE = "model:\n  class_path: paracap.models.UpDown\n"


def test_a_run_says_what_it_cuts_and_ends_with_commands_that_work(scene_store, tmp_path, capsys):
    args = [
        "fit",
        "-c",
        "updown",
        "-c",
        "small",
        f"--data={scene_store.path}",
        f"--out={tmp_path / 'my run'}",
    ]
    done = command(*args, "--trainer.max_epochs=1", "--data.max_sentences=2", "--trainer.logger=[]")
    printed = done.stdout + done.stderr
    assert not [word for word in ("Tip", "TPU", "params", "litlogger") if word in printed]
    paragraphs = [scene_store.paragraphs(image)[0].sentences for image in scene_store.split("train")]
    lost = sum(len(words) for one in paragraphs for words in one[2:]) / sum(
        len(words) for one in paragraphs for words in one
    )
    assert f"cut {sum(len(one) > 2 for one in paragraphs)} of them, and leave out {lost:.1%}" in printed
    for line in done.stderr.splitlines()[-2:]:
        main(shlex.split(line.partition("paracap ")[2]))
    assert "CIDEr" in capsys.readouterr().out


def test_a_run_without_an_end_is_refused(trained, scene_store, tmp_path):
    with pytest.raises(ParacapError, match=r"--trainer\.max_epochs"):
        paracap.fit(data=scene_store, out=tmp_path / "run", init_from=trained / "best.ckpt")
    assert not (tmp_path / "run").exists()


def test_a_recipe_may_be_pasted_with_its_fence(scene_store, tmp_path):
    (tmp_path / "pasted.yaml").write_text(f"```yaml\n{RECIPE}```\n")
    (tmp_path / "trainer.yaml").write_text("```\nmax_steps: 1\n```\n")
    run = fit(
        scene_store, tmp_path / "run", tmp_path / "pasted.yaml", f"--trainer={tmp_path / 'trainer.yaml'}"
    )
    config = yaml.safe_load((run / "config.yaml").read_text())
    assert (config["model"]["class_path"], config["trainer"]["max_steps"]) == ("paracap.models.UpDown", 1)


@pytest.mark.parametrize(
    "text",
    [
        f"Try this:\n```\n{RECIPE}```",
        f"{RECIPE} init_args: {{",
        RECIPE.replace("UpDown", "Up"),
        f"{RECIPE}dta: 1",
    ],
)
def test_a_wrong_recipe_is_named_and_not_the_overlay_after_it(text, scene_store, tmp_path):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(ParacapError, match=r"^\S*mine\.yaml"):
        fit(scene_store, tmp_path / "run", tmp_path / "mine.yaml")


def test_an_overlay_that_does_not_fit_is_named(scene_store):
    with pytest.raises(ParacapError, match=r"small\.yaml: .*Pretrained.*hidden_size"):
        paracap.fit("pretrained", "small", data=scene_store)


@pytest.mark.parametrize(
    "callback", ["Timer", "{class_path: StochasticWeightAveraging, init_args: {swa_lrs: 0.01}}"]
)
def test_a_callback_whose_defaults_are_objects_trains_and_resumes(callback, scene_store, tmp_path):
    fit(scene_store, tmp_path, "updown", f"--trainer.callbacks+={callback}", "--trainer.max_epochs=3")
    in_process(["fit", f"--ckpt_path={tmp_path / 'last.ckpt'}", "--trainer.max_epochs=4"])
    assert len((tmp_path / "paragraphs.jsonl").read_text().splitlines()) == 4 * 5


def test_averaged_weights_are_kept(scene_store, tmp_path):
    averaging = {
        "class_path": "StochasticWeightAveraging",
        "init_args": {"swa_lrs": 0.01, "swa_epoch_start": 1},
    }
    fit(scene_store, tmp_path, "updown", f"--trainer.callbacks+={averaging}", "--trainer.max_epochs=3")
    callbacks = paracap.models.base.checkpoint.read(tmp_path / "last.ckpt")["callbacks"]
    assert_close(
        weights(tmp_path / "averaged.ckpt"), callbacks["StochasticWeightAveraging"]["average_model_state"]
    )


def test_one_validation_image_chooses_no_epoch_and_gets_no_advice(tmp_path, caplog):
    files = write_scenes(tmp_path, 11)
    options = {"splits": files.splits, "tagger": "textblob", "min_count": 1, "progress": False}
    store = paracap.prepare(files.annotations, files.features, out=tmp_path / "store", **options)
    assert len(json.loads((tmp_path / "val_split.json").read_text())) == 1
    run = in_process(arguments(store, tmp_path / "run", "updown", "--trainer.max_epochs=2"))
    assert_close(weights(run / "best.ckpt"), weights(run / "last.ckpt"))
    assert "--idf" not in caplog.text
    assert "has not learnt" not in caplog.text
