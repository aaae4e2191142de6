"""A folder through a server on loopback, which describes a photo by its width."""

import csv
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
from functools import partial

import pytest
from PIL import Image

import paracap
from paracap import ParacapError
from paracap.cli.main import main
from paracap.data.readers.annotations import read_annotations
from tests.captioning.stub import reply
from tests.running import environment

FORMS = ["out.json", "metadata.jsonl", "out.csv", "sidecars"]
NAMES = [f"{folder}/{number}.png" for folder in ("a", "b/é") for number in range(6)]
TEXTS = {name: f'=A "café", {width} wide.' for width, name in enumerate(NAMES, start=10)}


def draw(path, width):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (width, 8), "red").save(path, "PNG")


@pytest.fixture
def album(tmp_path, server):
    server.answer = lambda request: reply(f'=A "café", {request["photo"].width} wide.')
    for width, name in enumerate(NAMES, start=10):
        draw(tmp_path / "album" / name, width)
    return tmp_path / "album"


def arguments(server, album, form):
    place = "--sidecars" if form == "sidecars" else f"--out={album / form}"
    return ["caption", str(album), f"--server={server.url}", "--batch-size=1", "--no-check", place]


def saved(album, form):
    """As `prepare` reads it. Each photo is there once."""
    if form == "sidecars":
        rows = [(row.name.replace(".txt", ".png"), row.text) for row in read_annotations(album)]
    else:
        rows = [(row.file, row.text) for row in read_annotations(album / form, allow_empty=True)]
    assert len(dict(rows)) == len(rows)
    return dict(rows)


def edit(album, form, name, text):
    path = (album / name).with_suffix(".txt") if form == "sidecars" else album / form
    old = TEXTS[name].replace('"', '""') if form == "out.csv" else TEXTS[name]
    old = json.dumps(old)[1:-1] if "json" in form else f"'{old}" if form == "out.csv" else old
    before = path.read_text("utf-8-sig")
    assert old in before
    path.write_text(before.replace(old, text), "utf-8-sig", newline="\r\n")


def widths(server):
    return sorted(request["photo"].width for request in server.requests)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_goes_on_and_asks_for_nothing_that_it_has(number, form, server, album):
    answer, stuck, stopped = server.answer, threading.Event(), threading.Event()

    def answer_seven(request):
        if len(server.requests) > 7:
            stuck.set()
            stopped.wait(60)
        return answer(request)

    server.answer = answer_seven
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A shell's background job ignores it.
    with subprocess.Popen(
        [sys.executable, "-m", "paracap", *arguments(server, album, form)], env=environment(), preexec_fn=heed
    ) as run:
        assert stuck.wait(60)
        while sum(len(one.read_bytes().splitlines()[1:]) for one in album.rglob(".*.paracap")) < 7:
            assert not stopped.wait(0.01)
        run.send_signal(number)
        threading.Timer(0.3, stopped.set).start()
    assert run.returncode == (130 if number == signal.SIGINT else -signal.SIGKILL)
    if number == signal.SIGINT:
        assert list(saved(album, form).items())[:6] == list(TEXTS.items())[:6]
    server.requests.clear()
    main(arguments(server, album, form))
    assert (saved(album, form), widths(server)) == (TEXTS, list(range(17, 22)))


@pytest.mark.parametrize("form", FORMS)
def test_new_and_changed_photos_are_captioned_and_edits_are_kept(form, server, album, tmp_path):
    main(arguments(server, album, form))
    album = shutil.copytree(album, tmp_path / "copy", copy_function=shutil.copy)  # every time is new
    edit(album, form, "a/0.png", "Mine.")
    draw(album / "a/0.png", 30)
    draw(album / "a/1.png", 31)
    draw(album / "new.png", 32)
    server.requests.clear()
    main(arguments(server, album, form))
    changes = {"a/0.png": "Mine.", "a/1.png": '=A "café", 31 wide.', "new.png": '=A "café", 32 wide.'}
    assert (saved(album, form), widths(server)) == (TEXTS | changes, [31, 32])


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("flag", "key"), [("--prompt=Count.", "prompt"), ("--pretrained=other", "model")])
def test_other_settings_are_never_mixed_in(flag, key, form, server, album, capsys):
    main(arguments(server, album, form))
    draw(album / "new.png", 32)
    with pytest.raises(SystemExit):
        main([*arguments(server, album, form), flag])
    assert f"written with the {key}" in capsys.readouterr().err
    assert len(server.requests) == len(NAMES)
    for path in album.rglob("*.txt") if form == "sidecars" else [album / form]:
        path.unlink()
    main([*arguments(server, album, form), flag])
    assert len(server.requests) == 2 * len(NAMES) + 1


def test_a_table_that_is_saved_during_a_run_keeps_its_edits_and_columns(server, album):
    main(arguments(server, album, "out.csv"))
    answer, table = server.answer, album / "out.csv"

    def save_as_a_german_excel(request):
        header, *rows = csv.reader(table.read_text("utf-8-sig").splitlines())
        rows[0][1] = "Mine; really."
        with table.open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file, delimiter=";").writerows([[*header, "seen"], *([*row, "x"] for row in rows)])
        return answer(request)

    server.answer = save_as_a_german_excel
    draw(album / "new.png", 32)
    main(arguments(server, album, "out.csv"))
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert [row["seen"] for row in rows] == ["x"] * len(NAMES) + [""]
    assert [row["caption"] for row in rows[:2]] == ["Mine; really.", f"'{TEXTS['a/1.png']}"]


def test_a_full_disk_loses_nothing(server, album):
    captioner, limits = (
        paracap.pretrained(server=server.url, check=False),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    captioner.backend.batch_size, told = 1, []
    resource.setrlimit(resource.RLIMIT_FSIZE, (700, limits[1]))
    try:
        with pytest.raises(ParacapError, match="make room on the disk"):
            captioner.caption_folder(album, album / "out.json", each=lambda *one: told.append(one))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    with (album / ".out.json.paracap").open("ab") as journal:
        journal.write(b'["b/half a li')
    assert told
    assert captioner.caption_folder(album, album / "out.json") == (len(NAMES) - len(told), len(told), [])
    assert captioner.caption_folder(album, album / "out.json") == (0, len(NAMES), [])
    assert saved(album, "out.json") == TEXTS


def test_a_persons_sidecar_is_left_and_a_second_form_needs_no_model(server, album):
    (album / "a/0.txt").write_text("Über mich.", "cp1252")
    (album / "a/1.txt").touch()
    main(arguments(server, album, "sidecars"))
    assert (album / "a/0.txt").read_text("cp1252") == "Über mich."
    assert widths(server) == list(range(11, 22))
    main([*arguments(server, album, "out.json"), "--sidecars"])
    assert (saved(album, "out.json"), widths(server)) == (TEXTS, list(range(10, 22)))


@pytest.mark.parametrize(
    ("name", "form", "message"),
    [
        ("a/0.PNG", "out.json", "would both be the image"),
        ("a/0.jpg", "sidecars", "would share one .txt"),
        (f"{'x' * 200}/{'y' * 200}/1.png", "out.csv", "over 400 bytes"),
        (os.fsdecode(b"\xff.png"), "out.csv", "cannot hold the name"),
        ("out.json", "out.json", "is not a file of paracap's predictions"),
    ],
)
def test_what_can_be_refused_is_refused_before_the_first_photo(name, form, message, server, album, capsys):
    draw(album / name, 40)
    with pytest.raises(SystemExit):
        main(arguments(server, album, form))
    assert message in capsys.readouterr().err
    assert not server.requests


def test_bad_photos_and_other_files_are_named_and_stop_nothing(server, album, capsys, caplog):
    for name in ("a/00-bad.jpg", "a/0.CR2", "clip.mov"):
        (album / name).write_bytes(b"no photo")
    with pytest.raises(SystemExit, match="1"):
        main(arguments(server, album, "out.json"))
    assert "00-bad.jpg: this is no photo" in capsys.readouterr().err.splitlines()[-1]
    assert "Skipped 2 files: no photo, or the raw file of another ('a/0.CR2', 'clip.mov')" in caplog.text
    assert saved(album, "out.json") == TEXTS


def test_json_lines_have_one_type_of_id(server, tmp_path):
    json_reader = pytest.importorskip("pyarrow.json")
    for name in ("1.png", "cat.png"):
        draw(tmp_path / name, 10)
    main(arguments(server, tmp_path, "metadata.jsonl"))
    table = json_reader.read_json(tmp_path / "metadata.jsonl").to_pydict()
    assert (table["image_id"], table["file_name"]) == (["1", "cat"], ["1.png", "cat.png"])
