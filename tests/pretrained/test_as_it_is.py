"""Photos to paragraphs with no checkpoint."""

import hashlib
import json
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import paracap
from paracap import ParacapError
from paracap.cli.main import main
from paracap.hub.model import HubModel
from tests.running import command, environment

COMMIT = "a" * 40
SHORT = {"max_sentences": 2, "max_words": 3, "check": False}
FLAGS = ["--max-sentences=2", "--max-words=3", "--no-check"]


def test_a_photo_a_folder_and_a_store_get_the_same_paragraphs(bases, album, stores, capsys):
    def printed(*images):
        main(["caption", *map(str, images), f"--pretrained={bases['idefics3']}", "--no-bfloat16", *FLAGS])
        return dict(line.split("\t") for line in capsys.readouterr().out.splitlines())

    everything = printed(album)
    assert len(everything) == 12
    assert printed(album / "3.png", album / "4.png") == {image: everything[image] for image in "34"}
    assert printed(stores["idefics3"].path) == {image: everything[image] for image in ("9", "10", "11")}


def test_the_prompt_is_a_flag_an_argument_and_a_keyword(bases, album, capsys):
    base, photo = bases["llava"], album / "0.png"
    usual = paracap.pretrained(base)
    asked = paracap.pretrained(base, prompt="Who?").caption(photo, **SHORT).text
    assert usual.caption(photo, prompt="Who?", **SHORT).text == asked != usual.caption(photo, **SHORT).text
    main(
        [
            "caption",
            str(photo),
            f"--pretrained={base}",
            "--prompt=Who?",
            *FLAGS,
            f"--out={album.parent}/a.json",
        ]
    )
    assert json.loads(album.with_name("a.json").read_text())[0]["caption"] == asked
    with pytest.raises(ParacapError, match="holds <image>"):
        usual.caption(photo, prompt="An <image>")


def test_a_lower_maximum_overrules_the_usual_length(bases, album):
    captioner = paracap.pretrained(bases["llava"], detector="none")
    assert len(captioner.caption(album / "0.png", max_paragraph_words=1, max_words=3).sentences) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["{run}/best.ckpt"], "name the images"),
        (["{run}/best.ckpt", "{photo}", "--pretrained=x"], "takes the place of a checkpoint"),
        (["{run}/best.ckpt", "{store}", "--prompt=x"], "Only a pretrained model takes a prompt"),
        (["{run}", "{photo}"], "Did you mean"),
        (["absent.jpg"], "absent.jpg"),
    ],
)
def test_a_mistaken_command_says_what_is_wrong(trained, scene_store, album, capsys, arguments, message):
    with pytest.raises(SystemExit):
        main(
            [
                "caption",
                *(
                    one.format(run=trained, photo=album / "0.png", store=scene_store.path)
                    for one in arguments
                ),
            ]
        )
    assert message in capsys.readouterr().err


def test_without_the_libraries_the_extra_is_named(bases, monkeypatch):
    for name in ("hub.vision_language", "captioning.backends.pretrained"):
        monkeypatch.delitem(sys.modules, f"paracap.{name}", raising=False)
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ParacapError, match="photos extra"):
        paracap.pretrained(bases["llava"])


def test_code_that_comes_with_a_model_is_never_run(bases, album, tmp_path):
    folder = shutil.copytree(bases["idefics3"], tmp_path / "copy")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"config": "AutoModelForImageTextToText", "processor_config": "AutoProcessor"}
    for name, auto in classes.items():
        settings = json.loads((folder / f"{name}.json").read_text())
        (folder / f"{name}.json").write_text(json.dumps(settings | {"auto_map": {auto: "own.Own"}}))
    assert paracap.pretrained(folder).caption(album / "0.png", **SHORT).text
    assert not (tmp_path / "ran").exists()


OWN_CODE = """
import transformers
open({ran!r}, "w")
class Config(transformers.LlavaConfig):
    model_type = "own"
class Model(transformers.LlavaForConditionalGeneration):
    config_class = Config
"""


def test_a_model_that_needs_its_own_code_runs_only_on_request(bases, album, tmp_path):
    folder, ran = shutil.copytree(bases["llava"], tmp_path / "copy"), tmp_path / "ran"
    paracap.pretrained(folder, bfloat16=False).model.save_pretrained(folder, save_original_format=False)
    (folder / "own.py").write_text(OWN_CODE.format(ran=str(ran)))
    classes = {"AutoConfig": "own.Config", "AutoModelForImageTextToText": "own.Model"}
    settings = json.loads((folder / "config.json").read_text()) | {"model_type": "own", "auto_map": classes}
    (folder / "config.json").write_text(json.dumps(settings))
    with pytest.raises(ParacapError, match="needs its own code; if you trust that, pass --trust-remote-code"):
        paracap.pretrained(folder)
    assert not ran.exists()
    arguments = ("caption", album / "0.png", f"--pretrained={folder}", *FLAGS, "--trust-remote-code")
    assert command(*arguments, env=environment(HF_MODULES_CACHE=str(tmp_path / "modules"))).stdout.startswith(
        "0\t"
    )
    assert ran.exists()


def test_the_weights_are_loaded_once(bases, album, monkeypatch):
    loads, load = [], HubModel.load
    monkeypatch.setattr(HubModel, "load", lambda *given, **named: loads.append(1) or load(*given, **named))
    captioner = paracap.pretrained(bases["idefics3"], detector="none")
    assert captioner.caption(album / "0.png", **SHORT | {"check": True}).text
    assert (loads, type(captioner.model).__name__) == ([1], "Idefics3ForConditionalGeneration")


class Hub(BaseHTTPRequestHandler):
    """It has one repository at one commit, with the files of the server's folder."""

    def do_HEAD(self):
        if "lab/model" not in self.path:
            self.contents = b""
            return self.send_error(404)
        files = {path.name: path.read_bytes() for path in self.server.folder.iterdir()}
        tags = {name: hashlib.sha1(contents).hexdigest() for name, contents in files.items()}
        tree = [{"type": "file", "path": one, "size": len(files[one]), "oid": tags[one]} for one in files]
        name = self.path.rpartition("/")[2]
        self.contents = files.get(name) or json.dumps(tree).encode()
        self.send_response(200)
        for header in {
            "Content-Length": len(self.contents),
            "X-Repo-Commit": COMMIT,
            "ETag": tags.get(name),
        }.items():
            self.send_header(*header)
        return self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.contents)

    def log_message(self, *_):
        pass


def test_an_interrupted_download_of_a_pinned_revision_is_completed(bases, tmp_path):
    snapshot = tmp_path / "hub" / "models--lab--model" / "snapshots" / COMMIT
    snapshot.mkdir(parents=True)
    shutil.copy(bases["llava"] / "config.json", snapshot)
    code = f"from paracap.hub.download import snapshot; snapshot('lab/model', '{COMMIT}', ['*'])"
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.folder = bases["llava"]
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
        subprocess.run(
            [sys.executable, "-c", code], env=environment(HF_HUB_OFFLINE="0", **settings), check=True
        )
        hub.shutdown()
    assert (snapshot / "model.safetensors").read_bytes() == (
        bases["llava"] / "model.safetensors"
    ).read_bytes()


class GatedHub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(403)
        self.send_header("X-Error-Code", "GatedRepo")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(
    ("offline", "message"), [("0", "is gated; accept its terms"), ("1", "could not be fetched")]
)
def test_a_gated_model_or_no_network_is_explained(album, tmp_path, offline, message):
    with HTTPServer(("127.0.0.1", 0), GatedHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
        done = command(
            "caption", album / "0.png", check=False, env=environment(HF_HUB_OFFLINE=offline, **settings)
        )
        hub.shutdown()
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert message in done.stderr
