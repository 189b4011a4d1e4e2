"""The host's side of the relay and the proxy, called as a sandbox would call them."""

import base64
import gzip
import http.client
import socket
import ssl
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path
from urllib.parse import urlsplit

from holt.errors import HoltError
from holt.jobs.network.access import NetworkAccess
from tests.jobs.servers import serve

KEY = "sk-Zq8vN2xLw5RtY7uKp3HsD9fGj4MbC6aE"


class AccessTest(unittest.TestCase):
    def access(self, network="none", **environ):
        self.notes = []
        access = NetworkAccess(network, environ, self.notes.append)
        self.addCleanup(access.close)
        return access

    def connect(self, url):
        connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
        self.addCleanup(connection.close)
        return connection

    def ask(self, relay, path="/", method="GET", body=None, **headers):
        connection = self.connect(relay.url)
        connection.request(method, path, body, {"Authorization": f"Bearer {relay.key}", **headers})
        return self.enterContext(connection.getresponse())


class Relaying(AccessTest):
    def test_only_headers_that_carry_keys_get_the_real_one(self):
        api = serve(self)
        relay = self.access().relay(f"{api.url}/v1", f" {KEY}\r\n")
        body = gzip.compress(relay.key.encode() * 100)
        headers = {"Note": relay.key, "Host": "other.invalid", "Content-Encoding": "gzip"}
        self.assertEqual(self.ask(relay, "/v1/a%2Fb?q=%20", "POST", body, **headers).status, 200)
        (seen,) = api.seen
        self.assertEqual((seen.path, seen.body), ("/v1/a%2Fb?q=%20", body))
        self.assertEqual(
            [seen.headers[name] for name in ("Authorization", "Note", "Host")],
            [f"Bearer {KEY}", relay.key, f"localhost:{api.port}"],
        )

    def test_the_dummy_holds_no_word_of_a_passphrase(self):
        relay = self.access().relay(serve(self).url, "correct-horse-battery-staple-for-the-gateway")
        self.assertRegex(relay.key, r"^holt-dummy-\w+$")

    def test_it_talks_to_one_upstream_and_only_for_the_holder_of_the_dummy(self):
        other = serve(self)
        api = serve(self, lambda request: request.reply(status=307, Location=other.url))
        relay = self.access().relay(f"{api.url}/v1", KEY)
        self.assertEqual(self.ask(relay, "/v1/a", Authorization="Bearer guess").status, 401)
        for path in ("/admin", "/v1x", "/v1/../admin", "/v1/%2e%2e/admin", "//other.invalid/v1"):
            self.assertEqual(self.ask(relay, path).status, 403, path)
        self.assertEqual(api.seen, [])
        self.assertEqual(self.ask(relay, f"{other.url}/v1/a").status, 307)
        self.assertEqual((len(api.seen), other.seen), (1, []))

    def test_an_api_that_quotes_the_key_back_does_not_give_it_away(self):
        def quote(request):
            said = request.headers["Authorization"]
            request.reply(gzip.compress(said.encode()), 401, Content_Encoding="gzip", Echo=said)

        relay = self.access().relay(serve(self, quote).url, KEY)
        answer, dummy = self.ask(relay), f"Bearer {relay.key}"
        self.assertEqual((answer.read().decode(), answer.headers["Echo"]), (dummy, dummy))

    def test_events_arrive_one_by_one_and_a_broken_stream_looks_broken(self):
        got_first = threading.Event()

        def stream(request):
            request.reply(b"data: 1\n\n", Content_Length=100)
            got_first.wait(60)

        answer = self.ask(self.access().relay(serve(self, stream).url, KEY))
        self.assertEqual(answer.read(9), b"data: 1\n\n")
        got_first.set()
        self.assertRaises(http.client.IncompleteRead, answer.read)

    def test_the_end_of_the_job_ends_a_request_in_flight(self):
        asked, hung_up = threading.Event(), threading.Event()

        def stall(request):
            asked.set()
            request.rfile.read()
            hung_up.set()

        access = NetworkAccess("none", {}, print)
        relay = access.relay(serve(self, stall).url, KEY)
        self.connect(relay.url).request("GET", "/", headers={"x-api-key": relay.key})
        self.assertTrue(asked.wait(60))
        access.close()
        self.assertTrue(hung_up.wait(60))

    def test_a_dead_upstream_is_a_bad_gateway(self):
        unheard = self.enterContext(socket.socket())
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        self.assertEqual(self.ask(self.access().relay(url, KEY)).status, 502)
        self.assertIn(f"network: cannot reach {url}", self.notes[0])

    def test_bad_addresses_and_keys_are_refused_without_being_shown(self):
        for url, key, title in (
            ("api.invalid", KEY, "invalid base URL"),
            ("http://api.invalid:x", KEY, "invalid base URL"),
            (f"https://me:{KEY}@api.invalid", KEY, "invalid base URL"),
            ("https://api.invalid", f"{KEY}\nmore", "invalid key"),
        ):
            with self.assertRaisesRegex(HoltError, title) as caught:
                self.access().relay(url, key)
            self.assertNotIn(KEY, str(caught.exception))


class UsersSettings(AccessTest):
    LOGIN = "Basic " + base64.b64encode(b"me:pass word").decode()

    def proxy(self, **more):
        proxy = serve(self, **more)
        return proxy, f"http://me:pass%20word@localhost:{proxy.port}"

    def test_a_certificate_is_checked_against_the_users_authorities(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        request = (
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out crt"
        )
        names = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
        argv = ["openssl", *request.split(), *names.split()]
        subprocess.run(argv, cwd=folder, check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(folder / "crt", folder / "key")
        api = serve(self, tls=tls)
        self.assertEqual(self.ask(self.access().relay(api.url, KEY)).status, 502)
        self.assertIn("CERTIFICATE_VERIFY_FAILED", self.notes[0])
        trusting = self.access(NODE_EXTRA_CA_CERTS=str(folder / "crt"))
        self.assertEqual(self.ask(trusting.relay(api.url, KEY)).read(), b"hello")

    def test_the_relay_goes_through_the_users_proxy_and_never_shows_its_password(self):
        proxy, address = self.proxy(answer=lambda request: request.reply(status=407))
        answer = self.ask(self.access(HTTPS_PROXY=address).relay("https://api.invalid", KEY))
        (seen,) = proxy.seen
        self.assertEqual(
            (answer.status, seen.path, seen.headers["Proxy-Authorization"]),
            (502, "api.invalid:443", self.LOGIN),
        )
        self.assertNotIn("word", answer.read().decode() + self.notes[0])

    def test_listed_hosts_go_through_it_too_and_each_request_is_checked(self):
        proxy, address = self.proxy()
        ours = self.access(["*.a.invalid"], all_proxy=address).for_launch()[0]["http_proxy"]
        connection, statuses = self.connect(ours), []
        for host in ("x.a.invalid", "b.invalid"):  # on one connection
            connection.request("GET", f"http://{host}/")
            with connection.getresponse() as answer:
                statuses.append((answer.status, answer.read()[:5]))
        self.assertEqual(statuses, [(200, b"hello"), (403, b"holt:")])
        tunnel = self.connect(ours)
        tunnel.set_tunnel("y.a.invalid", 443)
        tunnel.connect()
        self.assertEqual(
            [(it.path, it.headers["Proxy-Authorization"]) for it in proxy.seen],
            [("http://x.a.invalid/", self.LOGIN), ("y.a.invalid:443", self.LOGIN)],
        )
