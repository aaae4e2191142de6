"""The server backend against `transformers serve`."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import paracap
from paracap import ParacapError
from tests.pretrained.runs import generated
from tests.running import environment
from tests.vision.samples import photo


@pytest.fixture
def served(bases):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    program = Path(sys.executable).with_name("transformers")
    command = [program, "serve", bases["llava"], "--host=127.0.0.1", f"--port={port}", "--device=cpu"]
    with subprocess.Popen(
        command, env=environment(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_UPDATE_CHECK="1")
    ) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def test_it_gets_the_models_own_reply_or_says_that_it_was_cut(served, bases):
    base, picture = bases["llava"], photo(1).resize((32, 32)).quantize(16).convert("RGB")  # sent as PNG
    caption = paracap.pretrained(base, "What is here?", server=served, check=False).caption(picture)
    assert caption.text == generated(base, picture, "What is here?", 2048)
    with pytest.raises(ParacapError, match="cut at the token limit"):
        paracap.pretrained(base, "What is here?", server=served, max_tokens=2).caption(picture)
