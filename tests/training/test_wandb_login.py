"""The real client, with a home of its own and a small server on loopback."""

import gzip
import json
import os
import subprocess
import sys
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import wandb

from paracap import ParacapError
from tests.running import arguments, checkpoint, command, fit, in_process
from tests.training.wandb_files import OfflineRun

KEY = "0123456789" * 4
ON = ["--trainer.logger=true", "--trainer.limit_train_batches=2", "--trainer.limit_val_batches=0"]
BUCKET = {
    "id": "1",
    "name": "run",
    "project": {"id": "1", "name": "paracap", "entity": {"id": "1", "name": "me"}},
}
ANSWER = {
    "viewer": {"id": "1", "username": "me", "entity": "me", "flags": "{}", "teams": {"edges": []}},
    "upsertBucket": {"bucket": BUCKET},
    "createRunFiles": {"runID": "1", "uploadHeaders": [], "files": []},
}
DELETED = "run was previously created and deleted; try a new run id"


class Handler(BaseHTTPRequestHandler):
    """Gives every query the one answer that lets a run start, and notes what it was sent."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        body = gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body
        self.server.received.append((self.headers["Authorization"], body))
        is_gone = (
            self.server.deleted and f'"name":"{self.server.deleted}"'.encode() in body and b"upsert" in body
        )
        answer = {"errors": [{"message": DELETED}]} if is_gone else {"data": ANSWER}
        self.send_response(409 if is_gone else self.server.status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}"
        server.deleted = None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in [name for name in os.environ if name.startswith(("WANDB", "NETRC", "XDG"))]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.chdir(tmp_path)
        # The client would otherwise report errors, and ask clouds about the machine.
        monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
        monkeypatch.setenv("WANDB_X_DISABLE_STATS", "true")
        monkeypatch.setenv("WANDB_X_DISABLE_META", "true")
        monkeypatch.setenv("WANDB_X_STATS_COREWEAVE_METADATA_BASE_URL", server.url)
        wandb.teardown()
        yield server
        wandb.teardown()
        server.shutdown()


def client(*args):
    subprocess.run([sys.executable, "-m", "wandb", *args], check=True, timeout=120)


def test_after_wandb_login_the_run_goes_to_that_host_unless_a_mode_says_otherwise(
    server, scene_store, tmp_path
):
    client("login", f"--host={server.url}", KEY)
    assert "WANDB_BASE_URL" not in os.environ
    done = command(*arguments(scene_store, tmp_path / "online", "bypass_xe", *ON))
    assert "wandb sync" not in done.stderr
    (key,) = {key for key, body in server.received if b"train/loss_per_word" in body}
    assert key == f"Basic {b64encode(f'api:{KEY}'.encode()).decode()}"

    client("offline")
    server.received.clear()
    assert OfflineRun.all_in(fit(scene_store, tmp_path / "offline", "bypass_xe", *ON))
    assert not server.received


def test_a_resume_goes_on_when_its_run_has_been_deleted(server, scene_store, tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_BASE_URL", server.url)
    monkeypatch.setenv("WANDB_API_KEY", KEY)
    monkeypatch.setenv("WANDB_INIT_TIMEOUT", "4")
    last = fit(scene_store, tmp_path / "run", "bypass_xe", *ON) / "last.ckpt"
    server.deleted = checkpoint(last)["paracap_run"]["wandb_id"]
    monkeypatch.setitem(BUCKET, "name", "another")
    server.received.clear()
    in_process(["fit", f"--ckpt_path={last}", "--trainer.max_epochs=2"])
    assert (checkpoint(last)["global_step"], checkpoint(last)["paracap_run"]["wandb_id"]) == (4, "another")
    assert any(b"train/loss_per_word" in body for _, body in server.received)


def test_without_a_key_only_that_run_is_offline(server, scene_store, tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_BASE_URL", server.url)
    run = fit(scene_store, tmp_path / "run", "bypass_xe", *ON)
    assert (os.environ.get("WANDB_MODE"), wandb.setup().settings.mode) == (None, "online")
    assert OfflineRun.all_in(run)


@pytest.mark.parametrize(
    ("key", "message"), [("", "WANDB_MODE is online, but W&B has no key"), (KEY, "did not start")]
)
def test_online_without_a_good_key_is_refused(key, message, server, scene_store, tmp_path, monkeypatch):
    server.status = 401
    for name, value in {"BASE_URL": server.url, "MODE": "online", "API_KEY": key}.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    with pytest.raises(ParacapError, match=message):
        fit(scene_store, tmp_path / "run", "bypass_xe", *ON)
