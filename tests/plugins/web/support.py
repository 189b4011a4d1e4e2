"""A running `holt ui`, and requests to it as its page makes them."""

import html
import json
import re

import requests

from tests.support import HoltTest, emit

HOSTILE = "<script>document.title='run'</script><img src=x><a href=//y>{{7*7}}</a>"
OWNER = {"driver": "human", "bids": {"CodeCommit": "review"}}
#: Shell for a writer that first asks what the file `question` says.
ASKS_FIRST = f"""case $input in *'"Answer"'*) ;; *) {emit("Question", "$(cat question)", "Question")}; exit;; esac"""


class UiTest(HoltTest):
    def serve(self, *flags):
        self.server = self.spawn("ui", "--no-open", *flags)
        self.url = self.server.stdout.readline().strip()
        self.assertTrue(self.url, self.url or self.server.stderr.read())
        self.origin, _, self.token = self.url.partition("/?token=")
        self.http = self.enterContext(requests.Session())
        self.http.trust_env = False
        self.trusted = {"Authorization": f"Bearer {self.token}", "Origin": self.origin}

    def request(self, method, path, headers=None, **options):
        headers = self.trusted if headers is None else headers
        self.http.cookies.clear()
        return self.http.request(method, self.origin + path, headers=headers, timeout=60, **options)

    def get(self, path):
        reply = self.request("GET", path)
        self.assertEqual(reply.status_code, 200, reply.text)
        return reply.text

    def post(self, path, status=200, **fields):
        reply = self.request("POST", path, data=json.dumps(fields))
        self.assertEqual(reply.status_code, status, reply.text)
        return reply.text

    def address(self, workflow_id, name="default-1"):
        return f"/i/{name}/{workflow_id}"

    def form(self, workflow_id, action):
        """Wait until a workflow's page offers an action. Return the form's path and its fields."""
        path = f"{self.address(workflow_id)}/{action}"
        pattern = rf'action="{path}".*?name="subject" value="(.*?)".*?name="commit" value="(.*?)"'
        found = []

        def is_offered():
            found[:] = re.findall(pattern, self.get(self.address(workflow_id)), re.S)
            return found

        self.eventually(is_offered, f"a form to {action}")
        return path, {"subject": html.unescape(found[0][0]), "commit": found[0][1]}

    def submit(self, workflow_id, action, **more):
        path, fields = self.form(workflow_id, action)
        return self.post(path, **fields, **more)

    def section(self, name, path="/"):
        """The words in one section of a page."""
        inside = re.search(rf'<section id="{name}">(.*?)</section>', self.get(path), re.S)[1]
        return html.unescape(" ".join(re.sub("<.*?>", " ", inside, flags=re.S).split()))
