"""The server backend against `transformers serve`."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from paracap.hub import DEFAULT_MODEL
from tests.running import environment


@pytest.fixture
def served():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    program = Path(sys.executable).with_name("transformers")
    command = [program, "serve", DEFAULT_MODEL, "--host=127.0.0.1", f"--port={port}", "--device=cpu"]
    with subprocess.Popen(command, env=environment()) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
