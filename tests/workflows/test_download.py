"""Against a loopback server only: every call names it as the mirror."""

import csv
import io
import json
import threading
import zipfile
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from filelock import FileLock
from PIL import Image
from tenacity import wait_none

from paracap import ParacapError, fetching
from paracap.cli.main import main
from paracap.data.readers.annotations import read_annotations
from paracap.data.readers.split_files import read_split_files
from paracap.workflows.download import download_stanford

IDS = range(1, 41)
ZIP = "/paragraphs_v1.json.zip"


def jpeg(shade):
    file = io.BytesIO()
    Image.new("L", (32, 32), shade).save(file, "JPEG")
    return file.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        host = self.server
        host.asked[self.path] += 1
        body = host.files.get(self.path)
        fault = host.faults[self.path].pop(0) if host.faults[self.path] else None
        if isinstance(fault, threading.Barrier):
            fault.wait(timeout=20)
        if fault == "hang up":
            return
        if fault == "silence":
            self.rfile.read()  # until the client leaves
            return
        if isinstance(fault, int) or body is None:
            self.send_error(fault or 404)
            return
        body = b"<html>Please log in</html>" if fault == "page" else body
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:-1] if fault == "cut" else body)

    def log_message(self, *_):
        pass


class Host(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.asked, self.faults = Counter(), defaultdict(list)
        self.files = {f"/{one}.jpg": jpeg(one) for one in IDS}
        for split, ids in {"train": IDS[:30], "val": IDS[30:35], "test": IDS[35:]}.items():
            self.files[f"/{split}_split.json"] = json.dumps(list(ids)).encode()
        # As in the real file, an image may have two paragraphs.
        self.rows = [
            {"image_id": one, "url": f"{self.url}/{one}.jpg", "paragraph": "A grey square."}
            for one in [*IDS, 1]
        ]
        self.publish()

    def publish(self):
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("paragraphs_v1.json", json.dumps(self.rows))
        self.files[ZIP] = file.getvalue()

    def download(self, out, **options):
        return download_stanford(out, mirror=self.url, retries=2, **{"images": True} | options)

    def command(self, out, *flags):
        main(["download", "stanford", "--out", str(out), "--mirror", self.url, "--retries", "0", *flags])


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(fetching, "_BACKOFF", wait_none())
    with Host() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def photos(out):
    return {f"/{file.name}": file.read_bytes() for file in (out / "images").iterdir()}


def missing(out):
    with (out / "missing.csv").open(newline="") as file:
        return {int(row["image_id"]): row["reason"] for row in csv.DictReader(file)}


def test_it_fetches_each_file_once_in_the_form_that_prepare_reads(host, tmp_path):
    download = host.download(tmp_path)
    assert (download.photos, download.missing) == (40, [])
    assert photos(tmp_path) == {f"/{one}.jpg": jpeg(one) for one in IDS}
    assert host.asked == Counter(host.files.keys())
    assert len(read_annotations(tmp_path / "paragraphs_v1.json")) == 41
    assert Counter(row.split for row in read_split_files(tmp_path)) == {"train": 30, "val": 5, "test": 5}


def test_photos_come_only_when_asked_for(host, tmp_path):
    host.command(tmp_path)
    assert len(host.asked) == 4


def test_photos_come_in_parallel(host, tmp_path):
    together = threading.Barrier(3)
    host.faults.update({f"/{one}.jpg": [together] for one in (1, 2, 3)})
    host.download(tmp_path, workers=3)
    assert not together.broken


@pytest.mark.parametrize("fault", [503, 429, "cut", "page", "hang up"])
@pytest.mark.parametrize("path", [ZIP, "/val_split.json", "/7.jpg"])
def test_a_passing_fault_is_retried(host, tmp_path, path, fault):
    host.faults[path] = [fault, fault]
    host.download(tmp_path, images=path.endswith("jpg"))
    assert host.asked[path] == 3
    if path == ZIP:
        assert json.loads((tmp_path / "paragraphs_v1.json").read_text()) == host.rows
    else:
        assert next(tmp_path.rglob(path[1:])).read_bytes() == host.files[path]


def test_a_silent_host_is_left_and_asked_again(host, tmp_path):
    host.faults[ZIP] = ["silence"]
    host.download(tmp_path, timeout=1, images=False)
    assert json.loads((tmp_path / "paragraphs_v1.json").read_text()) == host.rows


def test_what_is_missing_is_listed_and_a_second_run_asks_only_for_that(host, tmp_path):
    host.faults.update({"/3.jpg": [404], "/9.jpg": ["cut"] * 3})
    host.download(tmp_path)
    assert missing(tmp_path) == {3: "HTTP 404", 9: "the transfer was cut off"}
    assert (len(photos(tmp_path)), host.asked["/3.jpg"]) == (38, 1)
    host.asked.clear()
    assert host.download(tmp_path).photos == 40
    assert set(host.asked) == {"/3.jpg", "/9.jpg"}
    assert not (tmp_path / "missing.csv").exists()


def test_a_host_that_is_down_is_not_asked_for_every_photo(host, tmp_path):
    host.rows = [{"image_id": one, "url": f"{host.url}/down"} for one in range(1000)]
    host.publish()
    host.faults["/down"] = [500] * 3000
    host.download(tmp_path, workers=1)
    assert len(missing(tmp_path)) == 1000
    assert host.asked["/down"] < 1000


def test_the_command_fails_only_if_another_run_could_help(host, tmp_path, capsys):
    del host.files["/3.jpg"]
    host.faults["/4.jpg"] = [500]
    with pytest.raises(SystemExit):
        host.command(tmp_path, "--images")
    assert "1 photo failed" in capsys.readouterr().err
    host.command(tmp_path, "--images")
    out = capsys.readouterr().out
    assert "lacks 1 photo: 3" in out
    assert "--skip-missing" in out


def test_an_address_that_is_not_on_the_web_is_not_opened(host, tmp_path):
    (tmp_path / "own.jpg").write_bytes(jpeg(0))
    host.rows[1]["url"] = (tmp_path / "own.jpg").as_uri()
    host.publish()
    host.download(tmp_path / "out")
    assert missing(tmp_path / "out") == {2: "not an http or https address"}


def test_an_id_must_be_a_number(host, tmp_path):
    host.rows[0]["image_id"] = "../elsewhere"
    host.publish()
    with pytest.raises(ParacapError, match="numeric image_id"):
        host.download(tmp_path)


def test_paragraphs_that_cannot_be_had_are_an_error_and_leave_no_file(host, tmp_path):
    host.faults[ZIP] = ["page"] * 3
    with pytest.raises(ParacapError, match=r"paragraphs_v1\.json\.zip' .*no zip.*--mirror"):
        host.download(tmp_path)
    assert not list(tmp_path.glob("*.json*"))


def test_two_downloads_do_not_share_a_folder(host, tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(ParacapError, match="another download"):
        host.download(tmp_path)
