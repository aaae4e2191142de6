"""One small table made for real, and copies of its folder for what later commands do with it."""

import json
import os
import pickle
import shlex
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from filelock import FileLock

import paracap
from paracap.cli.main import main
from paracap.data.scenes import write_scenes
from paracap.evaluation.score import ScoringOptions
from paracap.reproduction import execution
from paracap.reproduction.runs import RowRun, Study
from paracap.reproduction.score_cache import score_files
from paracap.reproduction.table_spec import Captioning
from paracap.reproduction.trainings import plan_training
from tests.running import ROOT, SHORT, checkpoint, in_process, logged

TABLE = "four_rows"  # updown, bypass_xe, and bypass from that
FILE = str(ROOT / "tests" / "reproduction" / f"{TABLE}.yaml")
NO_PENALTY, PENALTY = (Captioning({"trigram_penalty": one}) for one in (0, 2))
LOCK_PROBE = """
import contextlib, fcntl, os, sys
for descriptor in range(3, 1024):
    with contextlib.suppress(OSError):
        if os.path.samestat(os.fstat(descriptor), os.stat(f"{folder}/.lock")):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            sys.exit("it holds the lock")
"""


@pytest.fixture(scope="module", autouse=True)
def importable():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT))
        yield


@pytest.fixture(scope="module")
def made(scene_store, tmp_path_factory, importable):
    """Made once, also where several of xdist's workers take tests from this file."""
    own = tmp_path_factory.getbasetemp()
    kept = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "reproduced.pickle"
    with FileLock(kept.with_suffix(".lock")):
        if not kept.exists():
            kept.write_bytes(pickle.dumps(make(scene_store, tmp_path_factory.mktemp("reproduced"))))
    return pickle.loads(kept.read_bytes())


def make(scene_store, folder):
    """A job that finds the first phases still to caption, `updown` taken and `bypass` interrupted."""
    study = Study(scene_store, folder / "out", (write(folder / "it's short.yaml", SHORT),))
    updown, first, second = (run_of(study, recipe, 3) for recipe in ("updown", "bypass_xe", "bypass"))
    for run, flags in ((updown, []), (first, []), (second, ["--trainer.max_steps=2"])):
        execution.begin(run)
        in_process([*run.arguments(), *flags])
        run.update_record(trained=run is not second)
    with ThreadPoolExecutor(1) as pool:
        with FileLock(updown.folder.path / ".lock", timeout=0):
            job, deadline = pool.submit(reproduce, study), time.monotonic() + 200
            while second.next_step() != "skip" and not job.done() and time.monotonic() < deadline:
                time.sleep(0.1)
            while_taken = (updown.next_step(), second.next_step(), job.done())
        return study, job.result(), while_taken


@pytest.fixture
def study(made, tmp_path):
    original = made[0]
    return Study(original.store, shutil.copytree(original.out, tmp_path / "out"), original.overlays)


def run_of(study, recipe, seed):
    captionings = [NO_PENALTY, PENALTY] if recipe == "updown" else [Captioning()]
    return RowRun(study, plan_training(recipe), seed, captionings)


def write(path, settings):
    path.write_text(yaml.safe_dump(settings))
    return str(path)


def reproduce(study, *more_overlays, **options):
    overlays = [*study.overlays, *more_overlays]
    options = {"data": study.store, "out": study.out, "seeds": 3, "overlays": overlays} | options
    return paracap.reproduce(FILE, **options).get(TABLE)


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("[!.]*") if path.is_file()}


def test_a_taken_run_is_skipped_and_then_waited_for(made):
    assert made[2] == ("caption", "skip", False)


def test_an_interrupted_run_goes_on_where_it_stopped(made):
    steps = [int(row["step"]) for row in logged(run_of(made[0], "bypass", 3).folder.path, "train/loss")]
    assert steps == list(range(6))


def test_a_reward_starts_from_the_shared_run_and_reports_its_own_phase(made):
    run = run_of(made[0], "bypass", 3)
    config = yaml.safe_load(run.folder.config.read_text())
    assert config["init_from"] == str(run_of(made[0], "bypass_xe", 3).folder.best)
    assert (config["seed_everything"], config["self_critical"]["learning_rate"]) == (3, 0.001)
    assert {row["phase"] for row in logged(run.folder.path, "train/loss")} == {"self_critical"}
    assert checkpoint(run.folder.best)["paracap"]["phase"] == "self_critical"
    assert run.record()["train_seconds"] > 0


def test_a_row_has_the_figures_of_caption_score_and_test(made):
    study, table, _ = made
    run, store = run_of(study, "updown", 3), study.store
    paragraphs = paracap.load(run.folder.best).caption_store(store, trigram_penalty=2)
    assert run.predictions(NO_PENALTY).read_text() != run.predictions(PENALTY).read_text()
    scores, row = paracap.score(paragraphs, store, "sentence_level,diagnostics"), table["rows"]["TDC"]
    for key in ("sentence_cider", "sentence_bleu1", "words", "repeated_trigrams"):
        assert row["scores"][key]["mean"] == pytest.approx(scores[key])
    tested = in_process(["test", f"--ckpt_path={run.folder.best}"])
    assert row["scores"]["grounding_gap"]["mean"] == pytest.approx(tested["test/grounding_gap"], abs=1e-5)


def test_a_table_names_the_rows_that_ignore_the_image(study):
    for recipe, gap in {"updown": 0.01, "bypass_xe": 0.4, "bypass": 0.4}.items():
        run_of(study, recipe, 3).update_record(grounding_gap=gap)
    table = reproduce(study)
    blind = ", ".join(label for label, row in table["rows"].items() if row.get("run") == "updown")
    assert f"These rows ignore the image, so their verdicts say little: {blind}." in table["notes"]


def test_a_claim_has_the_interval_of_compare(made):
    study, table, _ = made
    files = [
        run_of(study, "updown", 3).predictions(PENALTY),
        run_of(study, "bypass", 3).predictions(Captioning()),
    ]
    compared = paracap.compare(dict(enumerate(files)), study.store, "sentence_level")["runs"]["1"]
    (claim,) = (one for one in table["claims"] if one["metric"] == "sentence_cider")
    assert claim["difference"] == pytest.approx(compared["sentence_cider"]["difference"])
    assert claim["interval"] == pytest.approx(compared["sentence_cider"]["difference_interval"])


def test_the_files_hold_the_table_and_say_what_it_is_not(made):
    study, table, _ = made
    assert json.loads((study.out / f"{TABLE}.json").read_text()) == table
    assert (study.out / f"{TABLE}.png").read_bytes().startswith(b"\x89PNG")
    for ending in ("md", "tex"):
        text = (study.out / f"{TABLE}.{ending}").read_text()
        assert "Bypass + replacement beats TDC" in text
        assert "not the Stanford benchmark's figures" in text
        assert "METEOR" in text
        assert "published" not in text


def test_a_second_command_trains_captions_and_scores_nothing(made, study, capsys):
    before = files_in(study.out / "runs")
    places = ["--data", str(study.store.path), "--out", str(study.out)]
    main(["reproduce", FILE, *places, "--seeds", "3", "-c", *study.overlays])
    assert capsys.readouterr().out == f"{made[1]}\n"
    assert files_in(study.out / "runs") == before


def test_changed_predictions_and_damaged_scores_are_scored_again(made, study):
    references = {image: study.store.paragraphs(image)[0].text for image in study.store.split("test")}
    run_of(study, "bypass", 3).predictions(Captioning()).write_text(json.dumps(references))
    run_of(study, "updown", 3).predictions(PENALTY).with_suffix(".scores.npz").write_bytes(b"PK\x03\x04")
    table = reproduce(study)
    for key, score in made[1]["rows"]["TDC"]["scores"].items():  # another row may now be the best
        assert table["rows"]["TDC"]["scores"][key] | {"best": None} == score | {"best": None}
    assert table["rows"]["Bypass + replacement"]["scores"]["bleu4"]["mean"] == pytest.approx(100)
    assert table["claims"][0]["verdict"] == "held"


def test_cached_scores_are_not_used_for_other_metrics(study):
    path = run_of(study, "bypass", 3).predictions(Captioning())
    for metrics in ("cider", "cider,rouge_l"):
        scored = score_files([path], study.store, ScoringOptions(metrics), "scores", metrics)
        assert scored[path].resampled.keys() >= {*metrics.split(",")}


def test_a_dry_run_prints_commands_for_a_shell_and_writes_nothing(study, capsys):
    run_of(study, "bypass", 3).update_record(trained=False)
    before = sorted(study.out.rglob("*"))
    reproduce(study, seeds=[3, 4], dry_run=True)
    lines = capsys.readouterr().out.splitlines()
    assert [line for line in lines if line.startswith("#")] == [
        *("# skip bypass_xe, seed 3", "# skip updown, seed 3", "# resume bypass, seed 3"),
        *("# train bypass_xe, seed 4", "# train updown, seed 4", "# train bypass, seed 4"),
    ]
    assert shlex.split(lines[-1]) == ["paracap", *run_of(study, "bypass", 4).arguments()]
    assert sorted(study.out.rglob("*")) == before


def test_other_settings_are_refused_for_the_phase_that_they_reach(study, tmp_path):
    before = files_in(study.out)
    with pytest.raises(paracap.ParacapError, match=r"bypass_xe.*settings \(trainer.max_epochs 1, not 2\)"):
        reproduce(study, write(tmp_path / "a.yaml", {"trainer": {"max_epochs": 2}}))
    with pytest.raises(paracap.ParacapError, match=r"bypass/seed3.*self_critical.epochs 1, not 2"):
        reproduce(study, write(tmp_path / "b.yaml", {"self_critical": {"epochs": 2}}))
    same = {"model": {"hidden_size": 16}, "data": {"num_workers": 2}}
    reproduce(study, write(tmp_path / "c.yaml", same), dry_run=True)
    assert files_in(study.out) == before


def test_a_store_counts_by_its_contents(study, tmp_path):
    reproduce(study, data=shutil.copytree(study.store.path, tmp_path / "moved"), dry_run=True)
    files = write_scenes(tmp_path / "scenes", 30)
    options = {"splits": files.splits, "tagger": "textblob", "progress": False}
    other = paracap.prepare(files.annotations, files.features, out=tmp_path / "other", **options)
    with pytest.raises(paracap.ParacapError, match="trained on another store"):
        reproduce(study, data=other)


def test_a_run_of_another_origin_is_refused(study):
    record = run_of(study, "updown", 3).folder.path / "reproduce.json"
    record.write_text("[")
    with pytest.raises(paracap.ParacapError, match="is damaged"):
        reproduce(study)
    record.unlink()
    with pytest.raises(paracap.ParacapError, match="files that `reproduce` did not write"):
        reproduce(study)


@pytest.fixture
def train_by(scene_store, tmp_path, monkeypatch):
    """Works on a run whose training process is a script, which is given the run's `folder`."""

    def train(script):
        run, python = run_of(Study(scene_store, tmp_path / "out", ()), "updown", 0), tmp_path / "python"
        python.write_text(f"#!{sys.executable}\nfolder = {str(run.folder.path)!r}\n{script}")
        python.chmod(0o755)
        monkeypatch.setattr("sys.executable", str(python))
        execution.finish_runs([run], print)

    return train


def test_the_training_process_shares_the_lock(train_by):
    """So the run stays taken if `reproduce` is killed and that process trains on."""
    with pytest.raises(paracap.ParacapError, match="stopped: it holds the lock"):
        train_by(LOCK_PROBE)


def test_a_folder_that_is_removed_during_training_stays_removed(train_by, tmp_path):
    with pytest.raises(paracap.ParacapError, match="left no checkpoint"):
        train_by("import shutil; shutil.rmtree(folder)")
    assert not list((tmp_path / "out" / "runs" / "updown").iterdir())


def test_a_failed_run_names_its_cause_and_binds_no_settings(scene_store, tmp_path):
    study = Study(scene_store, tmp_path / "out", ())
    with pytest.raises(paracap.ParacapError, match=r"bypass_xe, seed 3 stopped: .*abacus.*\n.*fit\.log"):
        reproduce(study, "small", write(tmp_path / "odd.yaml", {"trainer": {"accelerator": "abacus"}}))
    reproduce(study, "small", dry_run=True)


def test_a_checkpoint_that_is_needed_and_gone_is_named(study):
    run = run_of(study, "updown", 3)
    run.folder.best.unlink()
    reproduce(study, dry_run=True)
    run.predictions(PENALTY).unlink()
    with pytest.raises(paracap.ParacapError, match=r"updown, seed 3 needs .*best.ckpt, which is gone"):
        reproduce(study)


def test_a_folder_has_the_names_and_the_records_of_the_first_release(made):
    runs = made[0].out / "runs"
    assert sorted(path.relative_to(runs).as_posix() for path in runs.glob("*/*/predictions*.json")) == [
        *("bypass/seed3/predictions.json", "bypass_xe/seed3/predictions.json"),
        *("updown/seed3/predictions_penalty0.json", "updown/seed3/predictions_penalty2.json"),
    ]
    record = run_of(made[0], "bypass", 3).record()
    assert record.keys() == {
        "store",
        "settings",
        "trained",
        "grounding_gap",
        "train_seconds",
        "caption_seconds",
    }
    assert record["settings"]["model.hidden_size"] == 16
    assert record["settings"]["reward.class_path"] == "paracap.rewards.ReplacementReward"
    assert not any(key.startswith("first phase") for key in record["settings"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seeds": [1, 1]}, "each of them once"),
        ({"seeds": [-1]}, "from 0 to"),
        ({"seeds": []}, "one or more"),
        ({"seeds": "0 1"}, "whole numbers"),
        ({"overlays": "tdc"}, "tdc sets model.class_path"),
        ({"overlays": "smal"}, "neither a file nor a shipped recipe"),
        ({"split": "train"}, "Choose test or val"),
        ({"metrics": "chair"}, "needs --true-objects"),
        ({"out": __file__}, "is a file or a store"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(scene_store, tmp_path, options, message):
    with pytest.raises(paracap.ParacapError, match=message):
        reproduce(Study(scene_store, tmp_path / "out", ()), **options)
    assert not (tmp_path / "out").exists()
