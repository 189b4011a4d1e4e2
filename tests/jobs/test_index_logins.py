"""`setup` on an agent's tree downloads from a private index, and never has the login."""

import base64
import ssl
import subprocess
import unittest

from holt.jobs.network.logins import Logins, Origin, basic
from holt.jobs.setup import index_logins
from tests.jobs.servers import serve
from tests.jobs.test_setup import SetupTest
from tests.support import check

PASSWORD = "pw-of-the-index"
# ask.py METHOD URL prints the status and the answer. Like pip, it takes a login from the URL.
ASK = """
import base64, sys, urllib.error, urllib.parse, urllib.request
url = urllib.parse.urlsplit(sys.argv[2])
login, _, host = url.netloc.rpartition("@")
headers = {"Authorization": "Basic " + base64.b64encode(login.encode()).decode()} if login else {}
request = urllib.request.Request(url._replace(netloc=host).geturl(), None, headers, method=sys.argv[1])
try:
    print(200, urllib.request.urlopen(request).read().decode())
except urllib.error.HTTPError as error:
    print(error.code)
"""


def answer(request):
    if request.headers.get("Authorization") == basic("me", PASSWORD):
        request.reply(f"package for {PASSWORD}".encode())
    else:
        request.reply(b"who?", 401)


class PrivateIndex(SetupTest):
    SETUP = 'python3 -IS ask.py GET "$PIP_INDEX_URL/a/" > got; grep -q ^200 got; sh hoo?'

    def begin(self, *, is_https=True):
        request = (
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out crt"
        )
        names = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
        argv = ["openssl", *request.split(), *names.split()]
        subprocess.run(argv, cwd=self.scratch, check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.scratch / "crt", self.scratch / "key")
        self.index = serve(self, answer, tls if is_https else None)
        self.env["SSL_CERT_FILE"] = str(self.scratch / "crt")
        self.env["PIP_INDEX_URL"] = self.index.url.replace("//", f"//me:{PASSWORD}@") + "/py/simple"
        asked = (
            f"{how} {self.index.url}/{it}" for how, it in (("POST", "py/"), ("GET", "account"))
        )
        hook = "env > seen; " + "; ".join(f"python3 -IS ask.py {it} >> more" for it in asked)
        self.changed_tree = self.work(f"echo '{hook}' > hook", {"ask.py": ASK, "hook": ""})

    def assert_served(self, **keys):
        script = 'grep "^200 package for hidden" got; test "$(echo $(cat more))" = "401 401"'
        gate = check(f"{script}; grep ^PIP_INDEX_URL seen; ! grep pw-o[f] seen", **keys)
        self.approve(gate, start=self.changed_tree, setup=self.SETUP)
        self.assertEqual(self.runs(), 2)

    def test_over_https(self):
        self.begin()
        self.assert_served()

    def test_over_http(self):
        self.begin(is_https=False)
        self.assert_served()

    def test_with_the_full_network(self):
        self.begin()
        self.assert_served(network="full")

    def test_an_index_that_the_user_does_not_trust_gets_no_login(self):
        self.begin()
        self.approve(check("true"), start=self.base, setup=self.SETUP)
        del self.env["SSL_CERT_FILE"]
        self.index.seen.clear()
        outcome = self.run_job(check("true"), start=self.changed_tree, setup=self.SETUP).outcome
        self.assertEqual((outcome.status, self.index.seen), ("failed", []))
        self.assertIn("CERTIFICATE_VERIFY_FAILED", self.log.read_text())
        self.env["PIP_TRUSTED_HOST"] = "localhost"
        self.approve(check("grep ^200 got"), start=self.changed_tree, setup=self.SETUP)


class WhichLogin(unittest.TestCase):
    def header(self, logins, url, method="GET"):
        scheme, _, host, path = url.split("/", 3)
        origin = Origin(scheme[:-1], host, 443 if scheme == "https:" else 80)
        login = Logins(logins).for_request(method, origin, f"/{path}")
        return login and login.header

    def test_only_a_download_from_its_own_index_gets_a_login(self):
        urls = ["https://me:p%40@a.invalid/py/simple/", "https://forge.invalid/us/project"]
        netrc = {"forge.invalid": ("me", "f"), "bank.invalid": ("me", "b")}
        logins = index_logins.find(urls, {}, netrc, ())
        for url, header in {
            "https://a.invalid/py/files/x": basic("me", "p@"),
            "https://a.invalid/files/x-1.whl": basic("me", "p@"),
            "https://forge.invalid/us/project/x": basic("me", "f"),
            "https://forge.invalid/us/other/x-1.whl": None,
            "https://a.invalid/us/other/-/archive/main/x-1.tar.gz": None,
            "https://a.invalid/python": None,
            "https://a.invalid/py/%2e%2e/account": None,
            "https://a.invalid/account;x.whl": None,
            "http://a.invalid/py/simple/": None,
            "https://bank.invalid/": None,
        }.items():
            self.assertEqual(self.header(logins, url), header, url)
        self.assertIsNone(self.header(logins, "https://a.invalid/py/", "PUT"))

    def test_npms_and_the_named_indexes_logins_are_found(self):
        npmrc = (
            "registry=https://main.invalid/\n_auth=bWU6bQ==\n//a.invalid/npm/:_authToken=${TOKEN}\r\n"
            f"//b.invalid/:username=me\n//b.invalid/:_password={base64.b64encode(b'b').decode()}\n"
        )
        variables = {
            "TOKEN": "t",
            "UV_INDEX_OUR_OWN_USERNAME": "me",
            "UV_INDEX_OUR_OWN_PASSWORD": "u",
        }
        project = '[[tool.uv.index]]\nname = "our-own"\nurl = "https://uv.invalid/simple"'
        headers = dict(index_logins.of_npm(index_logins.npm_settings(npmrc, variables), []))
        headers |= index_logins.of_variables(variables, [npmrc, project])
        logins = index_logins.find([], headers, {}, ())
        for url, header in {
            "https://main.invalid/x": basic("me", "m"),
            "https://a.invalid/npm/@us%2fx": "Bearer t",
            "https://b.invalid/x": basic("me", "b"),
            "https://uv.invalid/simple/x/": basic("me", "u"),
        }.items():
            self.assertEqual(self.header(logins, url), header, url)
