"""A stand-in GitHub Enterprise on loopback: the API under /api, and real git over HTTP."""

import base64
import json
import subprocess
import threading
import traceback
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.plugins.github.hub import ACCOUNTS, Hub, Refusal


@dataclass
class Fault:
    """What happens to the next requests whose verb and path hold `when`. Status 0 hangs up."""

    when: str
    status: int | None = None
    message: str = "Server Error"
    headers: dict = field(default_factory=dict)
    took_effect: bool = False
    times: int = 1
    meanwhile: object = None


class Server(ThreadingHTTPServer):
    def __init__(self, folder, env):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.env = f"http://127.0.0.1:{self.server_port}", env
        self.hub = Hub(folder, self.url, env)
        self.requests, self.faults, self.crashes = [], [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()
        assert not self.crashes, self.crashes[0]

    def fail(self, *args, **options):
        self.faults.append(Fault(*args, **options))

    def writes(self):
        reads = ("GET", "POST /api/graphql")
        return [it for it in self.requests if not it.startswith(reads) and "upload-pack" not in it]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def link_to(self, page):
        url = f"{self.server.url}/api/v3{self.path}?{urlencode({**self.query, 'page': page})}"
        self.reply_headers["Link"] = f'<{url}>; rel="next"'

    def do_GET(self):
        address = urlsplit(self.path)
        self.verb, self.path = self.command, unquote(address.path).removeprefix("/api/v3")
        self.query, self.accept = dict(parse_qsl(address.query)), self.headers["Accept"]
        self.data, self.reply_headers = self._read_body(), {}
        try:
            status, body = self._respond(f"{self.verb} {self.path}")
        except Refusal as refusal:
            status, body = refusal.status, refusal.body
            self.reply_headers = refusal.headers
        except Exception:
            self.server.crashes.append(traceback.format_exc())
            status, body = 418, {}
        if status:
            data = (
                body
                if isinstance(body, bytes)
                else (body if isinstance(body, str) else json.dumps(body)).encode()
            )
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json; charset=utf-8",
                **self.reply_headers,
                "Content-Length": len(data),
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    do_POST = do_PATCH = do_PUT = do_GET

    def _read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        data = b""
        while size := int(self.rfile.readline(), 16):
            data += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return data

    def _respond(self, line):
        scheme, _, secret = (self.headers["Authorization"] or "").partition(" ")
        if scheme.lower() == "basic":
            secret = base64.b64decode(secret).decode().partition(":")[2]
        if not (account := ACCOUNTS.get(secret)):
            raise Refusal(
                401, "Bad credentials", headers={"WWW-Authenticate": 'Basic realm="GitHub"'}
            )
        self.account = account
        self.server.requests.append(line)
        fault = next((it for it in self.server.faults if it.times and it.when in line), None)
        if fault is None:
            return self._serve()
        fault.times -= 1
        if fault.took_effect:
            self._serve()
        if fault.meanwhile:
            fault.meanwhile()
        if fault.status is None:
            return self._serve()
        raise Refusal(fault.status, fault.message, headers=fault.headers)

    def _serve(self):
        if "/info/lfs/" in self.path:
            return self._large_files()
        if ".git/" in self.path:
            return self._git()
        self.body = json.loads(self.data or "{}")
        return (
            201 if self.verb == "POST" and "graphql" not in self.path else 200,
            self.server.hub.answer(self),
        )

    def _large_files(self):
        repository, _, rest = self.path.partition("/info/lfs/")
        if self.verb == "PUT":
            (self.server.hub.folder / f"lfs-{rest}").write_bytes(self.data)
            return 200, b""
        if rest != "objects/batch":
            raise Refusal(404, "Not Found")
        self.reply_headers["Content-Type"] = "application/vnd.git-lfs+json"
        store = f"{self.server.url}{repository}/info/lfs"
        objects = json.loads(self.data)["objects"]
        return 200, {
            "objects": [
                {**it, "actions": {"upload": {"href": f"{store}/{it['oid']}"}}} for it in objects
            ]
        }

    def _git(self):
        variables = {
            "GIT_PROJECT_ROOT": str(self.server.hub.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": self.verb,
            "PATH_INFO": self.path,
            "QUERY_STRING": urlencode(self.query),
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
            "HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "",
            "GIT_PROTOCOL": self.headers["Git-Protocol"] or "",
            "REMOTE_USER": "" if self.account[0] == "reader" else self.account[0],
        }
        done = subprocess.run(
            ["git", "http-backend"],
            input=self.data,
            env={**self.server.env, **variables},
            capture_output=True,
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        self.reply_headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(self.reply_headers.pop("Status", "200")[:3]), body
