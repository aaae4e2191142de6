"""The real client, offline, and what it wrote."""

import errno

import numpy as np
import pytest
import wandb
import yaml
from PIL import Image
from torch.testing import assert_close
from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

import paracap
from paracap.cli.main import main
from paracap.training.recipes import FOLDER, shipped_recipes
from tests.running import SHORT, arguments, command, environment, fit, logged, weights
from tests.training.wandb_files import OfflineRun

ON = ["--trainer.logger=true", "--trainer.limit_train_batches=2"]
RED = (200, 30, 30)


@pytest.fixture(scope="module", autouse=True)
def _own_wandb_folders(tmp_path_factory):
    """The client keeps artifacts below the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("DATA", "CACHE", "CONFIG"):
            patch.setenv(f"WANDB_{name}_DIR", str(tmp_path_factory.mktemp("wandb")))
        wandb.teardown()  # it keeps the environment of its first use, where another test may have disabled it
        yield
        wandb.teardown()


@pytest.fixture(scope="module")
def photos(scene_store, tmp_path_factory):
    """Red photos of three validation images. The fourth's is damaged, and the fifth has none."""
    folder = tmp_path_factory.mktemp("photos")
    ids = scene_store.splits["val"]
    for image_id in ids[:3]:
        Image.new("RGB", (1200, 1200), RED).save(folder / f"{image_id}.jpg")
    (folder / f"{ids[3]}.jpg").write_text("no photo")
    return folder


@pytest.fixture(scope="module")
def two_phases(scene_store, photos, tmp_path_factory):
    flags = [*ON, "--trainer.max_epochs=2", "--wandb.log_model=true", f"--wandb.images={photos}"]
    flags.append("--wandb.texts=true")
    with pytest.warns(UserWarning, match="without its photo") as warnings:
        folder = fit(scene_store, tmp_path_factory.mktemp("run"), "bypass", *flags)
    assert sum("without its photo" in str(one.message) for one in warnings) == 2
    (run,) = OfflineRun.all_in(folder)
    return folder, run


def is_red(picture):
    with Image.open(picture) as image:
        red, green, _ = np.median(np.asarray(image), axis=(0, 1))
    return red > 2 * green


def test_the_run_has_the_whole_configuration_but_its_paths(two_phases):
    folder, run = two_phases
    config = yaml.safe_load((folder / "config.yaml").read_text())
    config["data"]["path"] = config["wandb"]["images"] = "(not sent)"
    assert {key: run.config[key] for key in config} == config
    assert run.config["reward"]["class_path"] == "paracap.rewards.ReplacementReward"


@pytest.mark.parametrize(
    ("name", "steps"),
    [("train/loss", [0, 1, 2, 3, 4, 5]), ("train/reward", [4, 5]), ("val/cider", [1, 3, 5])],
)
def test_both_phases_curves_are_on_the_one_step_axis_of_metrics_csv(name, steps, two_phases):
    folder, run = two_phases
    values = [pytest.approx(float(row[name])) for row in logged(folder, name)]
    assert run.curve(name) == list(zip(steps, values, strict=True))


def test_each_validation_has_a_table_of_images_paragraphs_and_references(two_phases, scene_store):
    folder, run = two_phases
    tables = list(run.tables())
    moments = [("cross_entropy", 0), ("cross_entropy", 1), ("self_critical", 0)]
    assert [(table[0]["phase"], table[0]["epoch"]) for table in tables] == moments
    assert [row["trainer/global_step"] for row in run.history if "val/paragraphs._type" in row] == [1, 3, 5]

    written = paracap.load(folder / "last.ckpt").caption_store(scene_store, "val")
    assert {row["image_id"]: row["paragraph"] for row in tables[-1]} == written
    for table in tables:
        assert [row["references"] for row in table] == [
            scene_store.paragraphs(one)[0].text for one in written
        ]
        assert [is_red(row["image"]) for row in table] == [True, True, True, False, False]
        assert table[3]["image"].read_bytes() != table[4]["image"].read_bytes()  # each has its own boxes


def test_the_best_checkpoint_is_one_artifact_and_its_score_is_in_the_summary(two_phases):
    folder, run = two_phases
    (model,) = run.models
    (entry,) = model.manifest.contents
    assert (entry.path, model.name) == ("best.ckpt", f"model-{run.run.run_id}")
    assert_close(weights(entry.local_path), weights(folder / "best.ckpt"))
    assert "best" in model.aliases
    assert run.summary["val/best_cider"] == pytest.approx(max(score for _, score in run.curve("val/cider")))


def test_a_store_without_boxes_shows_the_bare_photos_and_nothing_is_uploaded_unasked(
    scene_store, photos, tmp_path
):
    ids = [image_id for split in scene_store.splits.values() for image_id in split]
    (tmp_path / "features").mkdir()
    for image_id in ids:
        np.save(tmp_path / "features" / f"{image_id}.npy", scene_store.regions(image_id).features)
    scenes = scene_store.path.parent
    options = {"splits": scenes, "tagger": "textblob", "progress": False}
    store = paracap.prepare(
        scenes / "paragraphs.json", tmp_path / "features", out=tmp_path / "store", **options
    )
    with pytest.warns(UserWarning, match="without its photo"):
        folder = fit(store, tmp_path / "run", "bypass_xe", *ON, f"--wandb.images={photos}")
    (run,) = OfflineRun.all_in(folder)
    (table,) = run.tables()
    assert [row["image"] and is_red(row["image"]) for row in table] == [True, True, True, None, None]
    assert not run.models
    assert not any(row["references"] for row in table)


def test_a_logger_of_ones_own_gets_the_table_and_keeps_its_log_model(scene_store, tmp_path):
    options = {"save_dir": str(tmp_path), "project": "mine", "log_model": True}
    logger = yaml.safe_dump({"class_path": "WandbLogger", "init_args": options})
    fit(scene_store, tmp_path / "run", "bypass_xe", *ON, f"--trainer.logger={logger}", "--wandb.texts=true")
    (run,) = OfflineRun.all_in(tmp_path)
    assert (run.run.project, len(run.models), len(list(run.tables()))) == ("mine", 1, 1)


def test_a_spawned_process_writes_its_table_into_the_runs_folder(scene_store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", environment()["GLOO_SOCKET_IFNAME"])
    folder = fit(
        scene_store, tmp_path / "run", "bypass_xe", *ON, "--trainer.strategy=ddp_spawn", "--wandb.texts=true"
    )
    (run,) = OfflineRun.all_in(folder)
    (row,) = (row for row in run.history if "val/paragraphs.path" in row)
    assert (run.files / row["val/paragraphs.path"]).is_file()
    assert list(tmp_path.iterdir()) == [folder]


def test_a_full_disk_under_wandb_is_named(scene_store, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("shutil.copyfile", full)  # as the client stages a table
    with pytest.raises(paracap.ParacapError, match=r"W&B's files.*make room on the disk"):
        fit(scene_store, tmp_path, "bypass_xe", *ON, "--wandb.texts=true")


def test_a_missing_folder_of_photos_is_refused_before_training(scene_store, tmp_path):
    with pytest.raises(paracap.ParacapError, match="nowhere does not exist"):
        fit(scene_store, tmp_path / "run", "bypass_xe", f"--wandb.images={tmp_path / 'nowhere'}")
    assert not (tmp_path / "run").exists()


def test_it_goes_offline_without_a_key_and_a_resume_continues_its_run(scene_store, tmp_path):
    env = {
        name: value
        for name, value in environment(HOME=str(tmp_path)).items()
        if not name.startswith(("WANDB", "NETRC"))
    }
    # Should it try to go online, it reaches only a closed port of this machine.
    env |= {"WANDB_BASE_URL": "http://127.0.0.1:9", "WANDB_ERROR_REPORTING": "false"}
    folder = tmp_path / "run"
    done = command(*arguments(scene_store, folder, "bypass", *ON, "--wandb.texts=true"), env=env)
    assert done.stderr.count("wandb sync") == 1
    command("fit", f"--ckpt_path={folder / 'last.ckpt'}", "--self_critical.epochs=2", env=env)

    first, second = OfflineRun.all_in(folder)
    assert first.run.run_id == second.run.run_id
    assert all(row["image"].is_file() for row in next(first.tables()))  # still there for `wandb sync`
    assert [step for run in (first, second) for step, _ in run.curve("val/cider")] == [1, 3, 5]
    assert [row["epoch"] for row in logged(folder, "val/cider")] == ["0", "0", "1"]


def test_the_runs_of_the_example_sweep_get_their_values_their_own_folders_and_the_agents_ids(
    scene_store, tmp_path, monkeypatch
):
    (file,) = FOLDER.glob("sweeps/*.yaml")
    assert file.stem not in shipped_recipes()
    sweep = yaml.safe_load(file.read_text())
    program, *words, macro = sweep["command"]
    assert (program, macro) == ("paracap", "${args}")
    short = tmp_path / "short.yaml"
    short.write_text(yaml.safe_dump({"trainer": SHORT["trainer"] | {"logger": True}}))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PARACAP_DATA", str(scene_store.path))
    monkeypatch.setenv("WANDB_PROJECT", sweep["project"])
    monkeypatch.setenv("WANDB_SWEEP_ID", "sweep123")
    monkeypatch.setenv("WANDB_SWEEP_PARAM_PATH", str(tmp_path / "values.yaml"))

    # What an agent does, once the server has drawn the values: here those at each end of the ranges.
    for number, (end, place) in enumerate([("min", 0), ("max", -1)]):
        values = {
            name: {"value": drawn["values"][place] if "values" in drawn else drawn[end]}
            for name, drawn in sweep["parameters"].items()
        }
        (tmp_path / "values.yaml").write_text(yaml.safe_dump({"wandb_version": 1} | values))
        monkeypatch.setenv("WANDB_RUN_ID", f"agent{number}")
        wandb.teardown()  # so that it reads the environment anew
        main([*words, *create_sweep_command_args({"args": values})["args"], "-c", str(short)])
        wandb.teardown()

        (run,) = OfflineRun.all_in(tmp_path / "runs" / "bypass_xe" / str(number))
        assert (run.run.run_id, run.run.sweep_id) == (f"agent{number}", "sweep123")
        assert sweep["metric"]["name"] in run.summary
        assert run.curve("train/learning_rate")[0][1] == pytest.approx(values["model.learning_rate"]["value"])
        assert run.config["data"]["batch_size"] == values["data.batch_size"]["value"]
