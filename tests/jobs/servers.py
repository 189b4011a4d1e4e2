"""Loopback servers that stand in for an API or a listed host."""

import http.server
import threading


class Recorder(http.server.BaseHTTPRequestHandler):
    """Keeps each request in `server.seen`, and answers through `server.answer`."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self)
        self.server.answer(self)

    do_POST = do_CONNECT = do_GET

    def reply(self, body=b"hello", status=200, **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), "Connection": "close", **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


def serve(test, answer=Recorder.reply, tls=None):
    """A server that lasts as long as the test, with its `port` and `url`."""
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Recorder)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.seen, server.answer, server.port = [], answer, server.server_address[1]
    server.url = f"{'https' if tls else 'http'}://localhost:{server.port}"
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    test.addCleanup(server.server_close)
    test.addCleanup(server.shutdown)
    return server
