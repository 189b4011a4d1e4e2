"""A scripted stand-in for the Anthropic Messages API and both of OpenAI's, on loopback.

    server.script(Run("echo hi > a.txt"), Say("Add a.txt"))
    server.script(Verdict("Fine."), when="Your verdict")

A conversation plays the newest script whose `when` occurs in its request. Its place in the script
is the number of tool results so far, so any number of agents can talk to one server at once.
"""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.plugins.drivers.models import wire
from tests.plugins.drivers.models.steps import Hang, Refuse, Say

KEY = "test-key-that-only-the-host-has"
_APIS = {"/v1/messages": "anthropic", "/v1/responses": "openai", "/v1/chat/completions": "chat"}


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    query: str = ""
    text: str = field(init=False, repr=False)  # every string in the body, unescaped

    def __post_init__(self):
        self.text = "\n".join(_strings(self.body))

    @property
    def api(self):
        return _APIS[self.path]

    @property
    def key(self):
        bearer = self.headers.get("authorization", "").removeprefix("Bearer ")
        return self.headers.get("x-api-key") or bearer

    @property
    def tool_results(self):
        """What each tool call of this conversation printed, oldest first."""
        if self.api == "openai":
            found = [it for it in self.body["input"] if it.get("type", "").endswith("_call_output")]
        elif self.api == "chat":
            found = [it for it in self.body["messages"] if it["role"] == "tool"]
        else:
            blocks = (it for message in self.body["messages"] for it in message["content"])
            found = [it for it in blocks if isinstance(it, dict) and it["type"] == "tool_result"]
        return ["\n".join(_strings(it.get("output") or it.get("content"))) for it in found]


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


class ModelServer(ThreadingHTTPServer):
    """Serves while it is entered. Any key but `KEY` gets a 401."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.closing = threading.Event()
        self._scripts = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def script(self, *steps, when=""):
        """A step may also be a function from the `Request` to a step, or text to say."""
        self._scripts.insert(0, (when, steps))

    def step_for(self, request):
        if request.key != KEY:
            return Refuse(401, "invalid key")
        steps = next((steps for when, steps in self._scripts if when in request.text), ())
        place = len(request.tool_results)
        if place >= len(steps):
            return Refuse(400, f"the test has no script for step {place} of this conversation")
        step = steps[place](request) if callable(steps[place]) else steps[place]
        return Say(step) if isinstance(step, str) else step


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # or each answer's body waits 40 ms for its headers' ACK

    def handle(self):
        with contextlib.suppress(ConnectionError):  # an agent may be killed at any moment
            super().handle()

    def do_POST(self):
        data = self._body()
        path, _, query = self.path.partition("?")
        if path not in _APIS:
            return self.send_error(404)
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(path, headers, json.loads(data), query)
        self.server.requests.append(request)
        step = self.server.step_for(request)
        if isinstance(step, Hang):
            self.close_connection = True
            return self.server.closing.wait()
        if isinstance(step, Refuse):
            body = json.dumps(wire.error(step))
            return self._send(step.status, "application/json", body, step.headers)
        if request.api == "chat":
            return self._send(200, *wire.chat(step, request), {})
        events = (wire.openai if request.api == "openai" else wire.anthropic)(step, request)
        body = "".join(f"event: {it['type']}\ndata: {json.dumps(it)}\n\n" for it in events)
        return self._send(200, "text/event-stream", body, {})

    def _body(self):
        if "content-length" in self.headers:
            return self.rfile.read(int(self.headers["content-length"]))
        chunks = []
        while size := int(self.rfile.readline().strip() or b"0", 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _send(self, status, content_type, body, headers):
        data = body.encode()
        self.send_response(status)
        for name, value in {"content-type": content_type, **headers}.items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass
