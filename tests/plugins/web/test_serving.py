import itertools
import json
import os
import re
import time

from prometheus_client.parser import text_string_to_metric_families

from tests.plugins.web.support import UiTest
from tests.support import check, writer

PAID = """git add -A; git commit -qm work >&2 || true
printf '{"artefact_type":"CodeCommit","artefact_payload":"%s","summary":"done","cost_usd":0.25}' $(git rev-parse HEAD)"""


class Serving(UiTest):
    def changes(self, last_id):
        """The `change` events after an ID, as pairs of an ID and data."""
        headers = {**self.trusted, "Last-Event-ID": last_id}
        with self.request("GET", "/events", headers, stream=True) as reply:
            fields = {}
            for line in reply.iter_lines(None, decode_unicode=True):
                name, _, fields[name] = line.partition(": ")
                if name == "data" and fields["event"] == "change":
                    yield fields["id"], json.loads(fields["data"])

    def until_the_end_of(self, workflow_id, changes):
        for position, change in changes:
            yield position, change
            if change["workflow_id"] == workflow_id and "workflow_finished" in change["events"]:
                return

    def test_events_have_no_gap_after_a_lost_connection_or_a_restart(self):
        self.up({"Coder": writer("echo x > x")})
        self.serve()
        start = re.search(r'data-position="(.*?)"', self.get("/"))[1]
        first = self.forage()["workflow_id"]
        heard = list(itertools.islice(self.changes(start), 2))
        changes = self.changes(heard[-1][0])
        heard += self.until_the_end_of(first, changes)
        self.holt("down")
        self.assertIn("holt up --name default-1", self.get("/"))
        self.assertIn("is not running", self.request("GET", self.address(first)).text)
        self.holt("up")
        heard += self.until_the_end_of(self.forage()["workflow_id"], changes)
        self.assertEqual(
            [(at, name) for at, change in heard for name in change["events"]],
            [(f"default-1:{it.cursor}", it.name) for it in self.board().events(timeout=0)],
        )

    def metrics(self):
        return {
            (
                it.name,
                *(value for _, value in sorted(it.labels.items()) if value != "default-1"),
            ): it.value
            for family in text_string_to_metric_families(self.get("/metrics"))
            for it in family.samples
        }

    def test_the_first_screen_its_actions_and_the_metrics(self):
        block, release, mounts = self.gate()
        work = f"case $input in *slow*) echo 'reading the lexer' >&2; {block};; esac; echo x > x"
        self.up({"Coder": writer(work, then=PAID), "Tests": check("false")}, mounts=mounts)
        self.serve()
        self.assertIn("No goals yet", self.get("/"))
        stuck = self.forage("a hard one", state="waiting")["workflow_id"]
        self.project.write({"edit": "x"})
        self.assertIn(
            "not clean", self.post("/goals", 409, instance="default-1", text="a slow one")
        )
        (self.root / "edit").unlink()
        slow = self.post("/goals", instance="default-1", text="a slow one").split()[1].rstrip(".")
        slow, queued = self.board().workflow(slow).id, self.start("a later one")
        self.eventually(lambda: "Coder reading the lexer" in self.section("working"))
        self.assertRegex(self.section("needs-you"), r"stuck a hard one .*Tests.* \$0.50")
        self.assertRegex(self.section("working"), "working a slow one .* queued a later one")
        self.assertNotIn("slow", self.section("working", "/?q=LATER+one"))
        self.assertIn("Spent today <b>$0.50</b>", self.get("/"))

        self.assertNotIn("stalled", self.section("working"))
        for log in (self.folder() / "logs" / "jobs" / "Coder").iterdir():
            os.utime(log, (time.time() - 600,) * 2)
        self.assertIn("stalled for 10m", self.section("working"))

        self.eventually(lambda: ("holt_jobs", "Coder", "queued") in self.metrics())
        expected = {
            ("holt_up",): 1,
            ("holt_workflows", "stuck"): 1,
            ("holt_jobs", "Coder", "queued"): 1,
            ("holt_jobs", "Coder", "running"): 1,
            ("holt_job_seconds_count", "Coder", "exclusive"): 2,
            ("holt_job_seconds_bucket", "Tests", "review", "300.0"): 2,
            ("holt_verdicts_total", "Tests", "rejected"): 2,
            ("holt_spend_usd_total", "Coder"): 0.5,
        }
        found = self.metrics()
        self.assertEqual({key: found.get(key) for key in expected}, expected)

        self.assertIn("next job", self.submit(slow, "tell", text="Use Decimal"))
        self.assertIn("You told it</b> Use Decimal", self.get(self.address(slow)))
        for each in (queued, slow):
            self.submit(each, "cancel")
        release()
        self.assertRegex(self.section("done"), "cancelled a slow one .* cancelled a later one")
        self.submit(queued, "resume", text="try again")
        self.submit(stuck, "waive", text="it needs DNS")
        self.holt("wait", stuck)
        self.assertIn("it needs DNS", self.section("receipt", self.address(stuck)))
        self.assertEqual(self.metrics()["holt_verdicts_total", "Tests", "waived"], 1)

    def test_a_revision_and_a_landing_that_would_overwrite_a_file(self):
        self.up({"Coder": writer("""printf %s "$input" > request""")})
        self.serve()
        workflow_id = self.forage()["workflow_id"]
        path, stale = self.form(workflow_id, "land")
        self.submit(workflow_id, "revise", text="Shorter, please")
        self.holt("wait", workflow_id)
        self.project.commit({"meanwhile.txt": "another's work"})
        self.assertIn("not the one that you saw", self.post(path, 409, **stale))

        self.project.write({"request": "mine"})
        self.submit(workflow_id, "land")
        self.eventually(lambda: "git cannot move main" in self.section("needs-you"))
        self.assertEqual((self.root / "request").read_text(), "mine")
        (self.root / "request").unlink()
        self.submit(workflow_id, "land")
        self.eventually(lambda: "landed do it" in self.section("done"))
        self.assertIn("Shorter, please", (self.root / "request").read_text())
        page = self.get(self.address(workflow_id))
        self.assertEqual(re.findall('data-path="(.*?)"', page), ["request"] * 3)  # with its try
