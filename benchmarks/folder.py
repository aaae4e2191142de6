"""`caption` of 2,000 and of 20,000 small photos, through a server on loopback that answers at once.

The page is then opened on each folder, in Chromium.
"""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

TEXT = "A red square fills the whole of this small picture. " * 6
REPLY = json.dumps({"choices": [{"message": {"content": TEXT}, "finish_reason": "stop"}]}).encode()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(REPLY)

    def log_message(self, *_: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


def page_seconds(folder: str) -> tuple[float, float]:
    """Until the command listens, and from there until the browser shows the first photo."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        command, started = [sys.executable, "-m", "paracap", "ui", folder], time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
            try:
                address = re.search(r"http\S+/", run.stdout.readline())[0]
                listening = time.perf_counter()
                page.goto(address)
                page.wait_for_selector("#picture img")
                return listening - started, time.perf_counter() - listening
            finally:
                run.terminate()


def measure(count: int, port: int) -> str:
    Image.new("RGB", (32, 32), "red").save(photo := io.BytesIO(), "JPEG")
    with tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            Path(folder, str(number)).mkdir()
            Path(folder, str(number), "1.jpg").write_bytes(photo.getvalue())
        out, started = Path(folder, "metadata.jsonl"), time.perf_counter()
        flags = [f"--server=http://127.0.0.1:{port}", "--pretrained=any", f"--out={out}", "--no-check"]
        run = subprocess.Popen([sys.executable, "-m", "paracap", "caption", folder, *flags])
        _, status, usage = os.wait4(run.pid, 0)
        seconds = time.perf_counter() - started
        if status or len(out.read_text().splitlines()) != count:
            sys.exit("The run did not describe every photo.")
        page = " | ".join(f"{one:.1f}" for one in page_seconds(folder))
    busy = usage.ru_utime + usage.ru_stime
    return f"| {count:,} | {seconds:.1f} | {busy:.1f} | {usage.ru_maxrss / 1024:.0f} | {page} |"


if __name__ == "__main__":
    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        print("| Photos | Seconds | CPU seconds | Peak MB | `ui` listens | The page shows |\n|" + "--:|" * 6)
        for count in (2_000, 20_000):
            print(measure(count, server.server_port), flush=True)
