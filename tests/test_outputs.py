"""Every output goes to a new place or over our own of its kind, whole or not at all."""

import os
import re
import shutil
from contextlib import contextmanager

import pytest

import paracap
from paracap import ParacapError, atomic
from paracap.captioning.records import write_predictions
from paracap.cli.main import main
from paracap.data.scenes import write_scenes
from paracap.workflows.demo import demo
from paracap.workflows.nearest import nearest_neighbour
from tests.running import arguments, fit

COMMANDS = {
    "caption": "caption {run}/best.ckpt {store} --out",
    "nearest": "nearest {store} --out",
    "score": "score {predictions} --references {store} --metrics bleu --per-image",
    "report": "report {run}/best.ckpt --data {store} --metrics bleu --out",
}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextmanager
def files_capped_at(size):
    """As on a full disk, a write beyond the cap fails half done."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(scope="module")
def predictions(scene_store, tmp_path_factory):
    path = tmp_path_factory.mktemp("predictions") / "nearest.json"
    write_predictions(nearest_neighbour(scene_store), path)
    return path


@pytest.fixture(params=COMMANDS)
def write_to(request, trained, scene_store, predictions):
    places = {"run": trained, "store": scene_store.path, "predictions": predictions}
    return lambda out: main([*(word.format(**places) for word in COMMANDS[request.param].split()), str(out)])


def test_a_command_replaces_only_its_own_output(write_to, trained, scene_store, tmp_path, capsys):
    out = tmp_path / "out.html"
    foreign = [
        (trained / "last.ckpt").read_bytes(),
        (scene_store.path / "data.mdb").read_bytes(),
        b'[{"image_id": 1, "caption": "Typed in by a person."}]',
        b'[\n{"image_id": 1, "caption": "A dog."},\n{"image_id": 2, "caption": "", "checked": true}\n]\n',
        b"image_id,prediction\r\n1,A dog.\r\n",
        b"<!doctype html>\n<title>My notes on paracap</title>",
    ]
    for precious in foreign:
        out.write_bytes(precious)
        with pytest.raises(SystemExit):
            write_to(out)
        assert f"{out} exists and is not" in capsys.readouterr().err
        assert contents(tmp_path) == {out: precious}

    out.write_bytes(b"")
    write_to(out)
    out.chmod(0o640)
    first = out.stat()
    write_to(out)
    assert (out.stat().st_ino != first.st_ino, out.stat().st_mode) == (True, first.st_mode)

    before = contents(tmp_path)
    with files_capped_at(100), pytest.raises(SystemExit):
        write_to(out)
    assert re.search(r"out.html cannot be written .* make room", capsys.readouterr().err)
    assert contents(tmp_path) == before


def test_the_calls_keep_the_rule_too(predictions, scene_store, tmp_path):
    scores = paracap.score(predictions, scene_store, "bleu")
    scores.write_csv(tmp_path / "scores.csv")
    (tmp_path / "link").symlink_to(tmp_path / "scores.csv")
    with pytest.raises(ParacapError, match="not a file of paracap's predictions"):
        write_predictions({"1": "A dog."}, tmp_path / "link")
    with pytest.raises(ParacapError, match="not a table of paracap's scores"):
        scores.write_csv(predictions)


@pytest.mark.parametrize("paragraphs", [{}, {'a"\\.jpg': 'Zoë says "hi".\n', "-3": ""}])
def test_any_predictions_are_known_again(paragraphs, tmp_path):
    write_predictions(paragraphs, tmp_path / "p.json")
    write_predictions({"7": "A dog."}, tmp_path / "p.json")
    assert "A dog." in (tmp_path / "p.json").read_text()


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_predictions({"7": "A dog."}, tmp_path / "pipe")
    assert b"A dog." in os.read(reader, 100)
    os.close(reader)


def test_two_writers_of_one_file_do_not_mix(tmp_path):
    with atomic.replacing(tmp_path / "file") as slow:
        slow.write(b"slow")
        with atomic.replacing(tmp_path / "file") as quick:
            quick.write(b"the quick one")
    assert contents(tmp_path) == {tmp_path / "file": b"slow"}


def test_a_log_gets_no_half_line(tmp_path):
    atomic.append(tmp_path / "log", "first\n")
    with files_capped_at(8), pytest.raises(ParacapError, match="make room"):
        atomic.append(tmp_path / "log", "second\n")
    assert (tmp_path / "log").read_text() == "first\n"


def test_scenes_replace_only_scenes_and_leave_their_neighbours(tmp_path):
    (tmp_path / "paragraphs.json").write_text('[{"image_id": 1, "paragraph": "A dog."}]')
    with pytest.raises(ParacapError, match=r"paragraphs\.json exists and is not"):
        write_scenes(tmp_path, 3)
    (tmp_path / "paragraphs.json").rename(tmp_path / "mine.json")
    write_scenes(tmp_path, 3)
    before = contents(tmp_path)
    with files_capped_at(2000), pytest.raises(ParacapError, match="make room"):
        write_scenes(tmp_path, 30)
    assert contents(tmp_path) == before
    assert write_scenes(tmp_path, 4).picture(4).exists()
    assert (tmp_path / "mine.json").exists()


def test_the_demo_replaces_only_an_earlier_demo(scene_store, tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "disabled")
    shutil.copytree(scene_store.path, tmp_path / "store")
    before = contents(tmp_path)
    with pytest.raises(ParacapError, match="store exists and is not part of an earlier demo"):
        demo(tmp_path, 20, 1)
    assert contents(tmp_path) == before

    (tmp_path / "store").rename(tmp_path / "mine")
    demo(tmp_path, 20, 1)
    (tmp_path / "run" / "notes.txt").write_text("Mine.")
    assert len(demo(tmp_path, 30, 1).paragraphs) == 3
    assert (tmp_path / "run" / "notes.txt").exists()

    (tmp_path / "mine" / "data.mdb").replace(tmp_path / "store" / "data.mdb")
    before = contents(tmp_path)
    with pytest.raises(ParacapError, match="not the earlier demo's store"):
        demo(tmp_path, 20, 1)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "name", ["config.yaml", "metrics.csv", "paragraphs.jsonl", "best_xe.ckpt", "last.ckpt"]
)
@pytest.mark.parametrize("resuming", [False, True])
def test_a_run_leaves_foreign_files_alone(name, resuming, trained, scene_store, tmp_path):
    (tmp_path / name).write_text("epoch: 3\n")
    flags = [f"--ckpt_path={shutil.copy(trained / 'last.ckpt', tmp_path / 'given.ckpt')}"] * resuming
    before = contents(tmp_path)
    with pytest.raises(ParacapError, match=f"{name} exists and is not"):
        fit(scene_store, tmp_path, "bypass_xe", *flags)
    assert contents(tmp_path) == before


def test_an_evaluation_leaves_foreign_metrics_alone(trained, tmp_path, capsys):
    (tmp_path / "metrics.csv").write_text("epoch,loss\n0,3\n")
    with pytest.raises(SystemExit):
        main(["test", f"--ckpt_path={trained / 'best.ckpt'}", f"--out={tmp_path}"])
    assert "metrics.csv exists and is not" in capsys.readouterr().err


def test_a_run_that_fills_the_disk_says_so_and_gives_true_advice(trained, scene_store, tmp_path):
    arguments(scene_store, tmp_path, "bypass_xe")  # which writes the overlay
    best, last = ((trained / name).stat().st_size for name in ("best.ckpt", "last.ckpt"))
    for cap, name in [(best // 2, "best"), ((best + last) // 2, "last")]:
        with (
            files_capped_at(cap),
            pytest.raises(ParacapError, match=f"{name}.ckpt cannot be written.*make room"),
        ):
            fit(scene_store, tmp_path, "bypass_xe")
        assert not list(tmp_path.glob("*.partial"))
        assert len((tmp_path / "paragraphs.jsonl").read_text().splitlines()) == 5  # of this attempt alone
    with pytest.raises(ParacapError, match=r"no state to resume from.*--init_from .*best\.ckpt"):
        fit(scene_store, tmp_path, "bypass_xe")


@pytest.mark.parametrize("cap", [100, 20_000])
def test_a_store_that_does_not_fit_leaves_the_old_one(cap, scene_store, tmp_path):
    shutil.copytree(scene_store.path, tmp_path / "store")
    before, sources = contents(tmp_path), scene_store.path.parent
    inputs = (sources / "paragraphs.json", sources / "features.tsv")
    with files_capped_at(cap), pytest.raises(ParacapError, match=r"store .*be written.*make room"):
        paracap.prepare(*inputs, splits=sources, out=tmp_path / "store", tagger="textblob", progress=False)
    assert contents(tmp_path) == before
