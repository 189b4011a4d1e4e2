"""The `notify` command, and the examples of it."""

import json
import os
import shutil
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from tests.plugins.commands.test_land import OBEDIENT
from tests.support import HoltTest

EXAMPLES = Path(__file__).parents[2] / "examples" / "notify"
LEAD = {"driver": "human", "bids": {"CodeCommit": "review"}}


class Notify(HoltTest):
    def heard(self, count):
        path = self.scratch / "heard"
        self.eventually(
            lambda: path.exists() and len(path.read_text().splitlines()) >= count, "the hook"
        )
        return [json.loads(line) for line in path.read_text().splitlines()]

    def test_it_hears_of_waits_ends_and_landings_once_with_nobody_attached(self):
        self.up(
            {"Coder": OBEDIENT, "Lead": LEAD},
            {"ping.sh": "#!/bin/sh\ncat >>../heard\n"},
            notify="./ping.sh",
        )
        self.git("switch", "--quiet", "--detach")
        goal = "touch a # $(touch ../injected) `touch ../injected`"
        self.holt("forage", "--base", "main", "--land", "--best-of", "2", goal)
        (waiting,) = self.heard(1)
        self.assertEqual(
            (waiting["state"], waiting["phase"], waiting["goal"]), ("waiting", "asking", goal)
        )
        self.eventually(
            lambda: int((self.folder() / "notified").read_text().split("-")[0]) >= waiting["at_ms"]
        )
        os.kill(self.pid("pups"), signal.SIGKILL)
        self.holt("approve", "last")
        landed = self.heard(2)[1]
        self.assertEqual(
            (landed["event"], landed["commit"]), ("workflow_landed", self.git("rev-parse", "main"))
        )
        self.start("echo evil >>ping.sh #rework: exit 1")
        self.assertEqual([it["phase"] for it in self.heard(3)], ["asking", "landed", "failed"])
        self.assertIn("protects: ping.sh", self.holt("status", "last").stdout)
        self.assertFalse((self.scratch / "injected").exists())

    def test_a_slow_or_failing_hook_delays_nothing_and_is_logged(self):
        wait, release, _ = self.gate()
        self.up({"Coder": OBEDIENT}, notify=f"cat >>../heard; {wait}; echo no luck; exit 7")
        self.addCleanup(release)
        self.forage("touch a")
        self.forage("touch b")
        self.heard(2)
        release()
        self.eventually(lambda: self.holt("logs", "pups").stdout.count("exited with status 7") == 2)
        self.assertIn("no luck", self.holt("logs", "pups").stdout)

    def run_example(self, name, **env):
        if not (shutil.which("jq") and shutil.which("curl")):
            self.skipTest("jq or curl is not installed")
        event = json.dumps({"message": "-x $(id) <!channel>"}).encode()
        return subprocess.run(
            EXAMPLES / name, input=event, env={**self.env, **env}, capture_output=True, check=True
        )

    def test_the_desktop_example_passes_the_message_as_one_argument(self):
        self.project.write({"notify-send": "#!/bin/sh\nprintf '%s|' \"$@\"\n"})
        done = self.run_example("desktop.sh", PATH=f"{self.root}:{self.env['PATH']}")
        self.assertEqual(done.stdout, b"--|Holt|-x $(id) <!channel>|")

    def test_the_webhook_example_posts_text_with_no_markup(self):
        posted = []

        class Chat(BaseHTTPRequestHandler):
            def do_POST(self):
                posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response_only(204)
                self.end_headers()

        server = self.enterContext(HTTPServer(("127.0.0.1", 0), Chat))
        threading.Thread(target=server.handle_request, daemon=True).start()
        self.run_example(
            "webhook.sh", CHAT_WEBHOOK_URL=f"http://127.0.0.1:{server.server_port}", no_proxy="*"
        )
        self.assertEqual(posted, [{"text": "-x $(id) &lt;!channel&gt;"}])
