import os
import shutil
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import settings

from tests.captioning.stub import KEY, Handler, reply

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

# Tests never log in, and the processes that they start share few cores.
os.environ["WANDB_MODE"] = "offline"
os.environ["WANDB_ERROR_REPORTING"] = "false"
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.pop("PARACAP_DATA", None)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"skipped under --no-skips: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets."""
    folder = os.environ.get("PARACAP_TEST_DATA")
    if not folder:
        pytest.skip("PARACAP_TEST_DATA does not name the folder of real data")
    return Path(folder)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as own:
        own.url, own.models, own.requests = f"http://127.0.0.1:{own.server_port}", ["tiny"], []
        own.answer = lambda request: reply()
        threading.Thread(target=own.serve_forever, args=[0.01], daemon=True).start()
        yield own
        own.shutdown()


@pytest.fixture(scope="session")
def scene_store(tmp_path_factory):
    """A store of demo scenes: 41 to train on, which no batch size in the tests divides, and 5 and 5."""
    from paracap import prepare
    from paracap.data.scenes import write_scenes

    folder = tmp_path_factory.mktemp("scenes")
    files = write_scenes(folder, 51)
    options = {"tagger": "textblob", "min_count": 1, "progress": False}
    return prepare(files.annotations, files.features, splits=files.splits, out=folder / "store", **options)


@pytest.fixture(scope="session")
def trained(scene_store, tmp_path_factory):
    """The folder of a short cross-entropy run."""
    from tests.running import fit

    return fit(scene_store, tmp_path_factory.mktemp("trained"), "bypass_xe", "--trainer.max_epochs=3")
