import threading
from http.server import ThreadingHTTPServer

import pytest

from tests.captioning.stub import KEY, Handler, reply


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as own:
        own.url, own.models, own.requests = f"http://127.0.0.1:{own.server_port}", ["tiny"], []
        own.answer = lambda request: reply()
        threading.Thread(target=own.serve_forever, args=[0.01], daemon=True).start()
        yield own
        own.shutdown()
