import json
import re
import signal
import socket
from html.parser import HTMLParser

import psutil

from tests.plugins.web.support import HOSTILE, OWNER, UiTest
from tests.support import check, writer


class Elements(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


class Defences(UiTest):
    def test_only_the_page_with_the_token_can_approve(self):
        coder = writer("""cat hostile >&2; cat hostile >> '<img src=x>"y.html'""")
        gate = check("cat hostile; test $(cat ./*y.html | wc -l) -gt 1")
        team = {"Coder": coder, "Tests": gate, "Owner": {**OWNER, "instructions": HOSTILE}}
        self.up(team, {"hostile": f"{HOSTILE}\x1b[2J\u202e\n"})
        self.serve()
        self.workflow_id = self.forage(HOSTILE, state="waiting")["workflow_id"]
        self.page = self.address(self.workflow_id)
        self.approve, self.fields = self.form(self.workflow_id, "approve")
        self.log = re.search(r'data-log="(.*?)"', self.get(self.page))[1]
        self.readable = ["/", self.page, self.log, "/metrics", "/static/main.js"]
        cursor = self.board().cursor()
        for defence in (
            self.every_request_needs_the_token,
            self.the_cookie_reads_but_cannot_act,
            self.host_and_origin_are_checked,
            self.a_get_changes_nothing,
            self.the_policy_is_strict,
            self.agents_text_stays_text,
            self.an_approval_is_for_the_commit_that_was_shown,
            self.bad_forms_are_refused,
            self.the_token_is_in_no_file_and_the_port_on_loopback_alone,
        ):
            with self.subTest(defence.__name__):
                defence()
                self.assertEqual(self.board().cursor(), cursor)
        self.post(self.approve, **self.fields)
        self.holt("wait", self.workflow_id)

    def approving(self, headers, query=""):
        reply = self.request("POST", self.approve + query, headers, data=json.dumps(self.fields))
        return reply.status_code

    def every_request_needs_the_token(self):
        name = f"holt-{self.origin.rpartition(':')[2]}"
        wrong = (
            {},
            {"Authorization": "Bearer "},
            {"Authorization": "Bearer é"},
            {"Cookie": f"{name}="},
        )
        for headers in ({**it, "Origin": self.origin} for it in wrong):
            self.assertEqual(self.approving(headers), 403)
            for path in (*self.readable, "/events", "/nowhere", "/?token=", "/?token=wrong"):
                reply = self.request("GET", path, headers)
                self.assertEqual((reply.status_code, dict(reply.cookies)), (403, {}), path)

    def the_cookie_reads_but_cannot_act(self):
        given = self.request("GET", f"/?token={self.token}", {}).headers["Set-Cookie"]
        self.assertRegex(given, "HttpOnly.*SameSite=Strict")
        headers = {"Cookie": (cookie := given.partition(";")[0]), "Origin": self.origin}
        for path in self.readable:
            reply = self.request("GET", path, headers)
            self.assertEqual(reply.status_code, 200)
            self.assertNotIn(self.token, reply.text + given)
        self.assertEqual(self.approving(headers), 403)
        as_token = {**headers, "Authorization": f"Bearer {cookie.partition('=')[2]}"}
        self.assertEqual(self.approving(as_token), 403)

    def host_and_origin_are_checked(self):
        port = self.origin.rpartition(":")[2]
        for host in (f"example.invalid:{port}", f"127.0.0.1.example.invalid:{port}", "localhost:x"):
            headers = {**self.trusted, "Host": host, "Origin": f"http://{host}"}
            self.assertEqual(self.request("GET", "/", headers).status_code, 403)
            self.assertEqual(self.approving(headers), 403)
        for origin in ("http://example.invalid", "http://127.0.0.1:1", "null", None):
            self.assertEqual(self.approving({**self.trusted, "Origin": origin}), 403)
        elsewhere = {**self.trusted, "Origin": "http://127.0.0.1:1"}
        self.assertEqual(self.request("GET", "/", elsewhere).status_code, 403)

    def a_get_changes_nothing(self):
        refs = self.git("for-each-ref")
        for path in (self.approve, f"{self.page}/cancel", f"{self.page}/land", "/goals"):
            self.assertEqual(self.request("GET", path, params=self.fields).status_code, 405)
        for path in self.readable:
            self.get(path)
        self.assertEqual(self.git("for-each-ref"), refs)

    def the_policy_is_strict(self):
        for path, headers in (("/", None), (self.log, None), ("/nowhere", None), ("/", {})):
            sent = self.request("GET", path, headers).headers
            policy = dict(it.split(" ", 1) for it in sent["Content-Security-Policy"].split("; "))
            self.assertEqual(set(policy.values()), {"'none'", "'self'"})
            self.assertEqual((policy["default-src"], policy["frame-ancestors"]), ("'none'",) * 2)
            self.assertEqual(sent["X-Content-Type-Options"], "nosniff")
        locked = self.request("GET", "/", {"Accept": "text/html"})
        self.assertEqual((locked.status_code, locked.text.count("needs its token")), (403, 1))
        self.assertRegex(
            locked.headers["Content-Security-Policy"], "^default-src 'none'; style-src 'sha256-"
        )

    def agents_text_stays_text(self):
        for path in ("/", self.page, f'/?q="{HOSTILE}'):
            page = self.get(path)
            self.assertIn("&lt;script&gt;document.title", page)
            self.assertNotRegex(page, "[\x1b\u202e]|>49<")
            for tag, attributes in Elements(page).found:
                target = attributes.get("src") or attributes.get("href") or ""
                self.assertRegex(target, "^/static/" if tag in ("script", "img") else "^(/(?!/)|$)")
                self.assertFalse([it for it in attributes if re.match("on|style|y", it)], tag)
        log = self.request("GET", self.log)
        self.assertEqual(log.headers["Content-Type"], "text/plain; charset=utf-8")
        self.assertIn(HOSTILE + r"\x1b[2J\u202e", log.text)

    def an_approval_is_for_the_commit_that_was_shown(self):
        self.assertIn(f'data-commit="{self.fields["commit"]}"', self.get(self.page))
        for commit in (self.base, ""):
            said = self.post(self.approve, 409, **{**self.fields, "commit": commit})
            self.assertIn("not the one that you saw", said)
        self.post(self.approve, 409, **{**self.fields, "subject": self.workflow_id})

    def bad_forms_are_refused(self):
        for body in (b"", b"[]", b"\xff", b'{"text": 1}', b'{"usd": "nan"}', b'{"comments": [{}]}'):
            self.assertIn("not valid", self.request("POST", self.approve, data=body).text)
        self.assertIn("empty", self.post(f"{self.page}/reject", 409, **self.fields))
        self.assertIn("empty", self.post("/goals", 409, instance="default-1", text=" "))
        self.post(f"{self.page}/discard", 409)
        self.post("/goals", 409, instance="default-1/..", text="x")
        self.assertEqual(self.request("POST", "/goals", data=b" " * (9 << 20)).status_code, 413)
        for path in ("/static/..%2Fserver.py", "/static/layout.html", self.address("0123abcd")):
            self.assertEqual(self.request("GET", path).status_code, 404)

    def the_token_is_in_no_file_and_the_port_on_loopback_alone(self):
        for path in (it for it in self.scratch.rglob("*") if it.is_file()):
            self.assertNotIn(self.token.encode(), path.read_bytes(), path)
        sockets = psutil.Process(self.server.pid).net_connections()
        self.assertEqual([it.laddr.ip for it in sockets if it.status == "LISTEN"], ["127.0.0.1"])

    def test_each_start_has_its_own_token_and_a_taken_port_is_an_error(self):
        self.serve()
        old, port = self.trusted, self.origin.rpartition(":")[2]
        self.assertIn("No instance is running", self.get("/"))
        self.server.send_signal(signal.SIGINT)
        self.assertNotIn("Traceback", self.server.communicate()[1])
        self.serve("--port", port)
        self.assertEqual(self.request("GET", "/", old).status_code, 403)
        with socket.create_server(("127.0.0.1", 0)) as taken:
            self.fails("cannot listen on port", "ui", "--no-open", "--port", taken.getsockname()[1])
