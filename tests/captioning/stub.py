"""An OpenAI-compatible server for loopback, whose answers a test sets."""

import base64
import io
import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

from PIL import Image

KEY = "sk-not-for-any-file"
TEXT = "A dog lies on a rug. Mr. Lee waves."


def reply(content=TEXT, finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    return 200, {"choices": [choice]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send(200, {"data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        picture, prompt = request["messages"][0]["content"]
        request["bytes"] = base64.b64decode(picture["image_url"]["url"].partition(",")[2])
        request |= {"photo": Image.open(io.BytesIO(request["bytes"])), "prompt": prompt["text"]}
        self.server.requests.append(request | {"key": self.headers["Authorization"], "path": self.path})
        with suppress(ConnectionError):  # The client may have been killed.
            self.send(*self.server.answer(request))

    def send(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if isinstance(body, str) else "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *_):
        pass
