import csv
import io
import json
import re
import threading
import tracemalloc
from datetime import UTC, datetime
from unittest import mock

import yaml

from holt.api import Artefact
from holt.blackboard.client import Blackboard
from holt.blackboard.records import now_ms
from holt.cli.app import HoltApp
from tests.cli.terminal import TEAM_OF_ONE, TerminalTest
from tests.support import HoltTest, check, writer

HOUR = 3_600_000
HOSTILE = "=1+1 [bold red]x[/] \x1b]0;title\x07\x1b[2J\x9b\u202e"


def note(artefact_type="Note", **fields):
    """Nobody claims a Review, so posting it starts no work."""
    return Artefact(type=artefact_type, structural_type="Review", **fields)


class Hoard(TerminalTest):
    def setUp(self):
        super().setUp()
        self.up(TEAM_OF_ONE)

    def payloads(self, *flags):
        lines = self.holt("hoard", "-o", "jsonl", *flags).stdout.splitlines()
        return "".join(json.loads(line)["payload"] for line in lines)

    def test_filters_times_and_formats(self):
        now, board = now_ms(), self.board()
        made = [("CodeCommit", "Ann"), ("CodeReview", "Bob"), ("Design", "Ann"), ("Design", "Bob")]
        notes = [
            note(kind, produced_by_role=role, payload="abcd"[n], created_at_ms=now - (3 - n) * HOUR)
            for n, (kind, role) in enumerate(made)
        ]
        for each in notes:
            board.post(each)
        second = datetime.fromtimestamp(notes[1].created_at_ms / 1000, UTC).isoformat()
        for flags, expected in {
            "": "abcd",
            "--type Code*": "ab",
            "--agent Ann": "ac",
            "--agent ann": "",
            "--type Code* --agent Bob": "b",
            "--since 1h30m": "cd",
            "--since 2.5h --until 1800000ms": "bc",
            f"--since {second}": "bcd",
            f"--until {second.replace('+00:00', 'Z')}": "ab",
            "--limit 2": "cd",
            "--limit 1 --agent Ann": "c",
        }.items():
            self.assertEqual(self.payloads(*flags.split()), expected, flags)
        table = self.holt("hoard").stdout
        self.assertRegex(table, r"ID +\| VER \| TYPE +\| BY +\| AGE \| PAYLOAD")
        self.assertRegex(table, rf"{notes[0].id[:8]} \| +1 \| CodeCommit \| Ann \| 3h +\| a ")
        expected = json.dumps(notes[0].as_dict(), indent=2) + "\n"
        self.assertEqual(self.holt("hoard", notes[0].id[:6]).stdout, expected)
        self.fails("--since must be before", "hoard", "--since", "1h", "--until", "2h", status=2)
        for text in ("2d", "15", "yesterday", "2025-13-01T00:00:00Z"):
            self.fails("invalid --since time", "watch", "--since", text, status=2)

    def test_a_large_history_streams(self):
        transaction = self.board()._connection.transaction()
        for _ in range(4000):
            each = note(payload="x" * 4000)
            transaction.set_fields(transaction.keys.artefact(each.id), each.as_dict())
            transaction.index_artefact(each, each.id)
        transaction.commit()
        with self.project.entered(), open(self.scratch / "out", "w") as out:
            tracemalloc.start()
            self.addCleanup(tracemalloc.stop)
            HoltApp(stdout=out).run(["hoard", "-o", "jsonl"])
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            self.assertGreater(out.tell(), 16_000_000)
        self.assertLess(peak, 8_000_000)
        with mock.patch.object(Artefact, "_from_hash", wraps=Artefact._from_hash) as read:
            self.assertEqual(len(self.json("hoard", "--limit", "3")), 3)
        self.assertLessEqual(read.call_count, 200)
        process = self.spawn("hoard", "-o", "jsonl")
        process.stdout.readline()
        process.stdout.close()
        self.assertEqual((process.stderr.read(), process.wait()), ("", 141))

    def test_an_agents_text_stays_text(self):
        payload = HOSTILE + "\r\n\udcff"
        self.board().post(posted := note(payload=payload))
        self.assertEqual(self.holt("unearth", posted.id[:8]).stdout, payload)
        self.board().post(posted := note(payload=HOSTILE))
        rows = list(csv.DictReader(io.StringIO(self.holt("hoard", "-f", "csv").stdout)))
        self.assertEqual(rows[-1]["payload"], "'" + HOSTILE)
        for args in (
            ["unearth", posted.id],
            ["hoard", "-f", "value"],
            ["status", posted.id],
            ["watch", "--until", "0s"],
        ):
            screen = self.screen(*args)
            self.assertIn(r"[bold red]x[/] \x1b]0;title\x07\x1b[2J\x9b\u202e", screen, args)
            self.assertNotRegex(screen, "\x07|\x9b|\u202e|\x1b\\[2J")


class Watch(HoltTest):
    def setUp(self):
        super().setUp()
        self.up(TEAM_OF_ONE)

    def test_history_runs_into_live_events_with_no_gap_or_repeat(self):
        board, posted, is_live = self.board(), [], threading.Event()

        def post():
            while not is_live.wait(0.005):
                posted.append(note())
                board.post(posted[-1])
            board.post(note("Last"))

        board.post(note("First"))
        poster = threading.Thread(target=post)
        poster.start()
        self.addCleanup(poster.join)
        self.addCleanup(is_live.set)
        watcher, seen = self.spawn("watch", "--since", "1h", "-o", "jsonl"), []
        watcher.stderr.readline()
        enough = len(posted) + 10
        for event in map(json.loads, watcher.stdout):
            if event["event"] == "artefact_created":
                seen.append(event["data"])
                if len(seen) > enough:
                    is_live.set()
                if event["data"]["type"] == "Last":
                    break
        self.assertEqual([it["id"] for it in seen[1:-1]], [it.id for it in posted])
        self.assertEqual(list(event), ["timestamp", "event", "data"])
        self.assertRegex(event["timestamp"], r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$")

    def test_only_a_live_ending_exits_and_only_a_filter_replays(self):
        self.forage("old", state="unclaimed")
        watchers = [
            self.spawn("watch", "--exit-on-completion", *flags)
            for flags in ([], ["--type", "Goal*"])
        ]
        for watcher in watchers:
            watcher.stderr.readline()
        self.start("new")
        plain, filtered = (watcher.communicate(timeout=60)[0] for watcher in watchers)
        self.assertEqual([watcher.returncode for watcher in watchers], [0, 0])
        self.assertEqual(re.findall(r"v1: (\w+)", plain), ["new"])
        self.assertEqual(re.findall(r"v1: (\w+)", filtered), ["old", "new"])
        self.assertEqual(filtered.count("workflow unclaimed"), 1)
        self.assertNotIn("\x1b", plain)

    def test_every_format_and_events_that_it_does_not_know(self):
        transaction = self.board()._connection.transaction()
        transaction.announce("w", [("new_thing", {"size": 3}), ("job_started", {"attempt": "x"})])
        transaction.commit()

        def history(*flags):
            return self.holt("watch", "--until", "0s", *flags).stdout

        self.assertRegex(history(), "new thing size=3\n.*job started attempt=x\n")
        self.assertEqual(yaml.safe_load(history("-f", "yaml"))[0]["data"], {"size": 3})
        self.assertEqual(history("-f", "json"), history("-o", "json"))
        self.assertEqual(history("-f", "value", "-c", "event"), "new_thing\njob_started\n")
        self.assertIn('"new_thing","{""size"":3}"', history("-f", "csv"))
        self.assertEqual(history("--since", "2001-01-01", "--agent", "Nobody"), "")


PRICED = (
    "git add -A; git commit -qm work; "
    """printf '{"artefact_type":"CodeCommit","summary":"wrote it","cost_usd":0.25,"""
    """"artefact_payload":"%s"}' $(git rev-parse HEAD)"""
)


class OneWorkflow(TerminalTest):
    def test_logs_and_the_tree_while_it_runs_and_afterwards(self):
        block, release, mounts = self.gate()
        work = f"printf 'begun \\033[2J\\n' >&2; {block}; echo x >> f; echo ended >&2"
        team = {"Coder": writer(work, then=PRICED), "Tests": check("test $(wc -l < f) = 2")}
        self.up(team, mounts=mounts)
        by_role = self.spawn("logs", "coder", "--follow")
        goal = self.start("two lines")
        self.assertEqual(by_role.stdout.readline(), "begun \x1b[2J\n")
        job = self.await_event("job_started").data["job_id"]
        by_job = self.terminal("logs", job[:8], "--follow")
        by_job.expect_exact(r"begun \x1b[2J")
        waiting = self.terminal("wait", goal)
        waiting.expect(r"Coder is working \(\d+s\)")
        self.assertRegex(
            self.holt("status", goal).stdout, rf"Waiting for +Coder is working .*{job[:8]}"
        )
        release()
        self.assertEqual(self.finish(by_job).count("ended"), 1)
        self.assertIn("Tests approved", self.finish(waiting))

        tree = self.holt("status", goal[:8]).stdout
        self.assertRegex(
            tree,
            rf"✓ Workflow {goal[:8]}: succeeded \(.+s\)\nGoal: two lines\n"
            r"├── CodeCommit v1 \w{8} by Coder \(.+s, job \w{8}\): wrote it .*\n"
            r"│   └── ✗ Tests rejected .*exited with status 1.*\n"
            r"└── CodeCommit v2 .*\n    └── ✓ Tests approved",
        )
        self.assertRegex(tree, r"Coder: \$0.50\n +Tests: unknown\n")
        status = self.json("status", goal)
        self.assertEqual([it["cost_usd"] for it in status["spend"]], [0.5, None])
        self.assertEqual([it["agent"] for it in status["jobs"]], ["Coder", "Tests"] * 2)
        self.assertEqual(re.findall(r"refs/\S+", tree), status["attempts"])

        self.assertIn("\x1b[32m", self.screen("status", goal))
        narrow = self.screen("status", goal, columns=40, NO_COLOR="1", PYTHONIOENCODING="ascii")
        self.assertRegex(narrow, r"\A[ -~\n]*\Z")
        self.assertNotIn("\\u", narrow)
        self.assertLessEqual(max(map(len, narrow.splitlines())), 40)

        self.assertEqual(self.holt("logs", goal, "--follow").stdout.count("ended"), 2)
        self.fails("no logs for 'Nobody'", "logs", "Nobody")
        self.holt("down")
        self.assertIn("holt up", self.fails("no logs for", "logs", goal))
        self.assertRegex(self.screen("logs", "Coder"), r"(?s)}\n==> Coder.*}\n\Z")
        whole = self.holt("logs", "Coder").stdout
        self.assertEqual(whole.count("ended"), 2)
        self.assertEqual(self.holt("logs", "Coder", "--tail", "1").stdout, whole.splitlines()[-1])
        self.assertEqual(self.holt("logs", "Coder", "--tail", "4").stdout.count("begun"), 1)
        self.assertIn("eady to accept", self.holt("logs", "redis").stdout)
        self.assertEqual(
            self.holt("logs", "orchestrator").stdout,
            (self.folder() / "logs/orchestrator.log").read_text(),
        )

    def test_it_says_what_it_waits_for_and_what_is_an_estimate(self):
        person = {"driver": "human", "bids": {"CodeCommit": "review"}}
        self.up({"Coder": writer("touch f", then=PRICED), "Boss": person})
        status = self.forage(state="waiting")
        self.assertEqual(status["waiting_for"], [status["reason"]])
        flow = self.board()._state(status["workflow_id"])
        next(iter(flow.jobs.values())).details["cost_is_estimate"] = True
        with mock.patch.object(Blackboard, "_state", return_value=flow):
            tree = self.holt("status", status["workflow_id"]).stdout
        self.assertRegex(tree, f"Waiting for +{re.escape(status['reason'].splitlines()[0])}")
        self.assertIn("Coder: $0.25 (estimate)", tree)
