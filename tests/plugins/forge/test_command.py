"""`holt forge` with scripts as specialists, in the real sandbox."""

import hashlib
import json
import signal
import threading
import uuid
from unittest import mock

import psutil

from tests.plugins.forge.base import PLAN, SOURCES, ForgeTest, specialist

BOTH_DONE = {"security": "done", "performance": "done"}


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


class Forging(ForgeTest):
    def test_it_writes_a_copy_research_and_a_checkpoint_that_git_does_not_see(self):
        self.hire(specialist("if touch planted; then exit 1; fi", workspace={"mode": "rw"}))
        self.assertEqual(self.forge(), BOTH_DONE)
        (self.out,) = (self.root / "tmp/arc").iterdir()
        self.assertEqual(self.git("status", "--porcelain"), "")
        lines = self.enriched().splitlines(keepends=True)
        self.assertEqual("".join(line for line in lines if not line.startswith(">")), PLAN)
        self.assertRegex(
            self.enriched(), r"(?s)## Login.*> \*\*Forge: security.*auth.py:2\n.*## Speed"
        )
        checkpoint = self.checkpoint()
        self.assertEqual(checkpoint["id"], self.out.name)
        self.assertEqual(checkpoint["plan_sha256"], sha256(self.root / "PLAN.md"))
        self.assertEqual(checkpoint["enriched_sha256"], sha256(self.out / "enriched-plan.md"))
        self.assertEqual(
            {name: task["sha256"] for name, task in checkpoint["tasks"].items()},
            {path.stem: sha256(path) for path in (self.out / "research").iterdir()},
        )
        self.forge("--out", "again", plan=self.out / "enriched-plan.md")
        self.assertEqual((self.root / "again/enriched-plan.md").read_text(), self.enriched())

    def test_a_dry_run_names_the_words_and_needs_no_key_and_no_holt_yml(self):
        self.project.write(SOURCES)
        del self.env["ANTHROPIC_API_KEY"]
        self.forge("--dry-run")
        row = self.rows[0]
        self.assertEqual(list(row), ["section", "line", "specialist", "score", "status", "words"])
        self.assertEqual((row["section"], row["line"], row["status"]), ("Login", 3, "planned"))
        self.assertLessEqual({"passwords", "attacker"}, set(row["words"]))
        self.assertIn("latency, ", self.holt("forge", "PLAN.md", "--dry-run").stdout)
        self.assertFalse((self.root / "tmp").exists())

    def test_citations_are_checked_against_the_checkout(self):
        missing_file, missing_line = (
            " (unverified: no such file)",
            " (unverified: no such line, the file has 2)",
        )
        notes = {
            "src/auth.py:2": "",
            "`./src/auth.py:1-2`": "",
            "/workspace/src/auth.py:2:5": "",
            "auth.py#L1": "",
            "`my docs/é.md:1`": "",
            "app/[id]/page.tsx:1": "",
            "uncommitted.txt:1": "",
            "localhost:6379 example.com:443 127.0.0.1:80 redis:7 10:30 http://a.test:8/b.py:9": "",
            "`src/auth.py:3`": missing_line,
            "src/auth.py:1-9": missing_line,
            "src/auth.py:0": missing_line,
            "[src/auth.py:7](src/auth.py)": missing_line,
            "`see src/gone.py:1`": missing_file,
            "lib/auth.py:1": missing_file,
            "../../etc/os.conf:1": missing_file,
        }
        result = {"artefact_type": "Result", "summary": "s", "artefact_payload": ".\n".join(notes)}
        files = {"my docs/é.md": "x", "app/[id]/page.tsx": "x", "result.json": json.dumps(result)}
        self.hire(specialist("exec cat result.json"), files)
        self.project.write({"uncommitted.txt": "x\n"})
        self.forge("--out", "out", "--max-total", "1")
        self.assertIn(".\n> ".join(map("".join, notes.items())), self.enriched())

    def test_specialists_get_the_plan_and_the_echoes_but_no_link_and_no_copied_secret(self):
        look = "seen=$(cd /holon/input/context; find . -type f | sort | xargs; ls -A /workspace)"
        self.hire(
            specialist(look, "$(echo $seen)"),
            {".gitignore": ".claude\n.holt\n.env\n"},
            copy=[".env"],
        )
        notes = (
            ".claude/echoes/team/MEMORY.md",
            ".claude/echoes/archive/old.md",
            ".holt/echoes/a.md",
        )
        self.project.write(dict.fromkeys((*notes, ".env"), "x"))
        (self.root / ".holt/echoes/link.md").symlink_to(self.root / ".env")
        self.forge("--out", "out", "--max-total", "1")
        self.assertIn(
            "> ./echoes/claude/team/MEMORY.md ./echoes/holt/a.md ./plan.md .git", self.enriched()
        )
        self.assertNotIn(".env", self.enriched())

    def test_a_plan_that_matches_nobody_is_copied(self):
        self.project.write({"PLAN.md": "## Hello\n\nGood morning.\n"})
        self.assertEqual(self.forge("--out", "out"), {})
        self.assertIn("--exhaustive", self.said)
        self.assertEqual(self.enriched(), "## Hello\n\nGood morning.\n")


class Faults(ForgeTest):
    def setUp(self):
        super().setUp()
        self.tag = uuid.uuid4().hex
        self.hang = f"sh -c 'while :; do sleep 1; done' {self.tag}"

    def hanging(self):
        processes = psutil.process_iter(["cmdline"])
        return [it for it in processes if self.tag in (it.info["cmdline"] or ())]

    def test_a_timeout_keeps_what_finished_names_the_rest_and_stops_it(self):
        self.hire(specialist(f"asked security || {self.hang}"), forge={"stale_after": "0.1s"})
        # First by itself, so that a slow machine cannot make it miss the deadline.
        self.forge("--out", "out", "--max-total", "1")
        statuses = self.forge("--out", "out", "--max-total", "2", "--resume", "--timeout", "2s")
        self.assertEqual(statuses, {"security": "done", "performance": "timeout"})
        self.assertEqual(self.said.count("speed.performance may be stale"), 1)
        self.assertIn("performance on 'Speed': it did not finish within 2s", self.said)
        self.assertEqual(self.enriched().count("**Forge:"), 1)
        self.assertEqual(self.hanging(), [])

    def test_jobs_run_together_and_a_signal_loses_nothing(self):
        wait, release, mounts = self.gate()
        self.hire(
            specialist(f"if asked security; then {wait}; else {self.hang}; fi"), mounts=mounts
        )
        process = self.spawn("forge", "PLAN.md", "--out", "out")
        started = (line for line in process.stderr if line.endswith(": started\n"))
        self.assertNotEqual(next(started), next(started))
        self.eventually(self.hanging)
        self.fails("another forge is running", "forge", "PLAN.md", "--out", "out", "--resume")
        release()
        self.eventually(lambda: self.checkpoint()["tasks"]["login.security"]["status"] == "done")
        process.send_signal(signal.SIGTERM)
        self.assertIn("performance on 'Speed': the forge was stopped", process.stderr.read())
        self.assertEqual(process.wait(), 130)
        self.assertIn("**Forge: security**", self.enriched())
        self.assertEqual(self.hanging(), [])

    def test_getting_ready_cannot_outlast_the_whole_limit(self):
        self.hire(specialist())
        never = threading.Event()
        self.addCleanup(never.set)
        with (
            mock.patch("holt_plugins.forge.enrichment.SETUP_ALLOWANCE", 0.1),
            mock.patch("holt.jobs.runner.JobRunner.prepare", lambda *_: never.wait()),
        ):
            self.assertEqual(set(self.forge("--timeout", "0.1s", status=1).values()), {"timeout"})
        self.assertIn("while getting ready", self.said)

    def test_with_nothing_finished_the_output_is_a_copy(self):
        self.hire(specialist("asked security || { echo broken >&2; exit 3; }", report=" "))
        self.assertEqual(set(self.forge("--out", "out", status=1).values()), {"failed"})
        self.assertEqual(
            [row["reason"] for row in self.rows],
            ["it reported nothing", "it exited with status 3: broken"],
        )
        self.assertIn("--no-forge", self.said)
        self.assertEqual(self.enriched(), PLAN)

    def test_an_agent_that_cannot_start_fails_only_its_own_tasks(self):
        self.hire(specialist(), forge={"specialists": {"security": {"agent": "claude"}}})
        del self.env["ANTHROPIC_API_KEY"]
        self.assertEqual(self.forge(), {"security": "failed", "performance": "done"})
        self.assertIn("ANTHROPIC_API_KEY", self.said)

    def test_resume_runs_only_what_is_missing_or_changed(self):
        def resumed():
            self.assertEqual(self.forge("--resume"), BOTH_DONE)
            return [
                line.split(".")[0].strip()
                for line in self.said.splitlines()
                if line.endswith(": started")
            ]

        self.hire(specialist("asked security || test -e mended"), {"OTHER.md": "Good morning."})
        self.assertEqual(self.forge(), {"security": "done", "performance": "failed"})
        (self.out,) = (self.root / "tmp/arc").iterdir()
        self.forge(plan="OTHER.md")
        self.project.write({"mended": ""})
        self.assertEqual(resumed(), ["speed"])
        self.assertEqual(resumed(), [])
        (self.out / "research/login.security.md").write_text("## Login\n\nTampered.\n")
        self.assertEqual(resumed(), ["login"])
        self.project.write({"PLAN.md": "Note.\n" + PLAN.replace("halve", "quarter")})
        self.assertEqual(resumed(), ["speed"])
        self.assertEqual(self.enriched().count("Hash it"), 2)
        self.assertIn("quarter", self.enriched())

    def test_bad_input_is_refused_before_anything_is_written(self):
        bad_id = {"schema_version": 1, "id": "../x"}
        self.project.write(
            {
                **SOURCES,
                "empty.md": " \n",
                "huge.md": "x" * (2**20 + 1),
                "mine/enriched-plan.md": PLAN,
            }
            | {"cut/checkpoint.json": "{", "odd/checkpoint.json": json.dumps(bad_id)}
        )
        for title, status, *args in (
            ("cannot read the plan", 1, "absent.md"),
            ("cannot read the plan", 1, "src"),
            ("the plan is empty", 1, "empty.md"),
            ("the plan is too large", 1, "huge.md"),
            ("unknown agent 'nobody'", 1, "PLAN.md", "--agent", "nobody"),
            ("unknown sandbox 'tent'", 1, "PLAN.md", "--sandbox", "tent"),
            ("nothing to resume", 1, "PLAN.md", "--resume"),
            ("cannot read the checkpoint", 1, "PLAN.md", "--resume", "--out", "cut"),
            ("cannot read the checkpoint", 1, "PLAN.md", "--resume", "--out", "odd"),
            ("--out is not a folder", 2, "PLAN.md", "--out", "PLAN.md"),
            ("the output would overwrite the plan", 2, "mine/enriched-plan.md", "--out", "mine"),
        ):
            with self.subTest(args):
                self.fails(title, "forge", *args, status=status)
        for flag in ("--max-total=0", "--max-total=x", "--timeout=0", "--timeout=soon"):
            self.holt("forge", "PLAN.md", flag, status=2)
        self.assertFalse((self.root / "tmp").exists())
        (self.root / "tmp").symlink_to(self.scratch)
        self.fails("the output folder is behind a link", "forge", "PLAN.md")

    def test_a_folder_of_the_users_is_not_hidden_from_git(self):
        self.hire(specialist())
        self.forge("--out", "src", "--max-total", "1")
        self.assertIn("src/enriched-plan.md", self.git("status", "--porcelain"))


class Settings(ForgeTest):
    def planned(self, settings, *flags):
        plan = PLAN + "\n## Money\n\nInvoices are refunded.\n"
        self.project.write({"PLAN.md": plan, "holt.yml": f"forge:\n{settings}"})
        return list(self.forge("--dry-run", *flags))

    def test_users_add_change_and_remove_specialists_and_set_limits(self):
        own = "topics: [invoice, refund], perspective: Money"
        usual = ["security", "performance"]
        for settings, flags, expected in (
            ("", (), usual),
            (f"  specialists: {{Billing: {{{own}}}}}", (), [*usual, "billing"]),
            (f"  specialists: [{{name: billing, {own}, tier: research}}]", (), usual),
            (f"  specialists: {{b: {{{own}, tier: research}}}}", ("--exhaustive",), [*usual, "b"]),
            (
                "  specialists: {data: {topics: invoice}, performance: {enabled: no}}",
                (),
                ["security", "data"],
            ),
            ("  threshold: 0.95", (), []),
            ("  max_total: 1", (), ["security"]),
            ("  max_total_agents: 1", ("--max-total", "2"), usual),
        ):
            with self.subTest(settings):
                self.assertEqual(self.planned(settings, *flags), expected)

    def test_mistakes_are_named_by_line(self):
        self.planned("  treshold: 0.5")
        self.assertIn("holt.yml:2: forge.treshold: unknown key, ignored (did you mean", self.said)
        self.project.write(
            {
                "holt.yml": "forge:\n  threshold: 3\n  max_total: 0\n  specialists:\n"
                "    ../up: {topics: a, perspective: b}\n    bare: {topics: a}\n    api: {tier: gold}\n"
            }
        )
        said = self.fails("invalid holt.yml", "forge", "PLAN.md", "--dry-run")
        for line in (2, 3, 5, 6, 7):
            self.assertIn(f"holt.yml:{line}: forge.", said)
