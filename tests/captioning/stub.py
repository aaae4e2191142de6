"""An OpenAI-compatible server for loopback, whose answers a test sets."""

import base64
import io
import json
import math
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

from PIL import Image

KEY = "sk-not-for-any-file"
TEXT = "A dog lies on a rug. Mr. Lee waves."


def reply(content=TEXT, finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    return 200, {"choices": [choice]}


def knowing(draft, doubts, things="dog", opening="A scene."):
    """Answers as a model that writes `draft`, and doubts each question with one of the keys of `doubts`."""

    def answer(request):
        prompt = request["prompt"]
        if not prompt.endswith("yes or no."):
            text = draft(request) if callable(draft) else draft
            return reply(things if "list" in prompt else opening if "one-sentence" in prompt else text)
        yes = min((value for words, value in doubts.items() if words in prompt), default=0.99)
        tops = [{"token": word, "logprob": math.log(odds)} for word, odds in (("Yes", yes), ("No", 1 - yes))]
        status, body = reply("Yes" if yes > 0.5 else "No")
        body["choices"][0]["logprobs"] = {"content": [tops[yes < 0.5] | {"top_logprobs": tops}]}
        return status, body

    return answer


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
