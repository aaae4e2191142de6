"""The task pages' commands and code as they stand there, on small data and tiny models. And every link."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest
import yaml

import paracap
from paracap.captioning import loading
from paracap.captioning.backends import pretrained
from paracap.cli.main import main
from paracap.data.scenes import write_scenes
from paracap.data.tokenizer import Caps
from paracap.training.recipes import shipped_recipes
from tests.captioning.stub import knowing
from tests.pretrained.models import vision_language_model
from tests.pretrained.runs import SETTINGS
from tests.running import ROOT, SHORT, command, environment
from tests.vision.samples import detr

# By page: some of what it leaves behind.
TASKS = {
    "describe": ["album/paragraphs.csv", "album.jsonl", "album/1.txt", "served.json"],
    "review": ["album/metadata.jsonl", "tuned/run/best.ckpt", "shared/adapter_config.json"],
    "train": ["run/best_xe.ckpt", "predictions.json", "report.html", "runs/updown/0/best.ckpt"],
    "reproduce": ["tables/cae-lstm-fig5.md"],
    "score": ["report.html", "study/key.json"],
    "extend": ["pooled/best.ckpt", "runs/pooled/1/best.ckpt"],
    "cluster": ["ddp/best.ckpt"],
}
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]


@pytest.fixture(scope="module")
def users_files(tmp_path_factory):
    """Under the names that the pages use."""
    folder = tmp_path_factory.mktemp("user")
    files = write_scenes(folder / "splits", 20)
    for file in (files.annotations, files.features):
        shutil.copy(file, folder)
    store = paracap.prepare(files.annotations, files.features, splits=files.splits, out=folder / "store")
    shutil.copytree(files.pictures, folder / "photos")
    shutil.copytree(files.pictures, folder / "album", ignore=shutil.ignore_patterns("??.png", "[6-9].png"))
    shutil.copy(files.picture(1), folder / "photo.jpg")

    texts = {image: store.texts(image)[0] for split in store.splits.values() for image in split}
    rows = "".join(f'{image}.png,"{text}"\n' for image, text in texts.items())
    (folder / "paragraphs.csv").write_text(f"file_name,paragraph\n{rows}")
    test = store.split("test")
    for name, value in {
        "references": {image: texts[image] for image in test},
        "predictions": dict.fromkeys(test, "There is a red circle. A dog is on it."),
        "baseline": dict.fromkeys(test, "There are two shapes."),
        "objects": {image: ["dog"] for image in test},
    }.items():
        (folder / f"{name}.json").write_text(json.dumps(value))
    (folder / "short.yaml").write_text(yaml.safe_dump(SHORT))
    vision_language_model(folder / "model")
    detr(folder / "detr")
    return folder


def shrunk(words):
    """The same command, with sizes that take seconds."""
    if words[0] == "finetune":
        return [*words, "--pretrained=model", "--epochs=1", "--words=spaces"]
    if words[:2] == ["caption", "shared"]:  # An export names no local folder.
        return [*words, "--extractor=model"]
    if words[:3] == ["fit", "-c", "pretrained"]:
        return words + [f"--{name}={value}" for name, value in SETTINGS.items()]
    return [*words, "-c", "short.yaml"] if words[0] in ("fit", "reproduce") and "-c" in words else words


def run_line(line):
    program, *words = shlex.split(line)
    if program == "python":
        subprocess.run([sys.executable, *words], check=True, env=environment())
        return
    assert program in ("paracap", "lightning")
    if words[:2] == ["rating", "tally"]:  # as the raters would
        for sheet in Path(words[2]).iterdir():
            sheet.write_bytes(sheet.read_bytes().replace(b",\r\n", b",human\r\n"))
    if words[0] == "ui":
        serving = [sys.executable, "-m", "paracap", *words]
        with subprocess.Popen(serving, env=environment(), stdout=subprocess.PIPE, text=True) as process:
            try:
                assert b"paracap" in urlopen(re.search(r"http://\S+/", process.stdout.readline())[0]).read()
            finally:
                process.kill()
    elif "--trainer.devices" in words:  # DDP starts the command line again
        command(*shrunk(words))
    else:
        main(shrunk(words))


@pytest.mark.parametrize("page", TASKS)
def test_a_task_can_be_done_as_its_page_says(page, users_files, server, tmp_path, monkeypatch):
    folder = shutil.copytree(users_files, tmp_path / "user")
    if page == "train":  # which writes its own
        (folder / "predictions.json").unlink()
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr("tests.running.ROOT", f"{ROOT}:{folder}")
    monkeypatch.setenv("PARACAP_TRUST_REMOTE_CODE", "")  # so that it is restored
    monkeypatch.setattr(loading, "DEFAULT_MODEL", "model")
    monkeypatch.setattr(loading, "DEFAULT_DETECTOR", "detr")
    # A model of random weights writes up to any limit.
    monkeypatch.setattr(pretrained, "CAPS", Caps(sentences=2, words=3))
    monkeypatch.setattr(pretrained, "_PLANNED", {})
    server.answer, names = knowing("A dog runs.", {}), {}

    text = (ROOT / "docs" / f"{page}.md").read_text("utf-8").replace("http://localhost:8080", server.url)
    for language, block in re.findall(
        r"```(\w+)\n(.*?)```", re.sub(r"HuggingFaceTB/\S+", "model", text), re.S
    ):
        if named := re.match(r"# (\S+)\n", block):
            (folder / named[1]).parent.mkdir(exist_ok=True)
            (folder / named[1]).write_text(block)
        elif language == "python":
            exec(block, names)
        elif language == "sh":
            for line in block.splitlines():
                run_line(line)
    assert [name for name in TASKS[page] if not (folder / name).exists()] == []


def test_every_task_page_is_run_and_every_page_and_recipe_is_listed():
    assert {page.stem for page in (ROOT / "docs").glob("*.md")} == set(TASKS)
    readme, recipes = (
        (ROOT / name).read_text("utf-8") for name in ("README.md", "docs/reference/training.md")
    )
    assert [
        page for page in (ROOT / "docs").rglob("*.md") if f"({page.relative_to(ROOT)})" not in readme
    ] == []
    assert [name for name in shipped_recipes() if f"`{name}`" not in recipes] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
