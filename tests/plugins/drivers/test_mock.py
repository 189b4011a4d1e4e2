"""The mock driver and its fixtures."""

import json
import unittest

from holt.api import HoltError
from holt_plugins.drivers.fixture import parse_fixture
from tests.jobs.base import JobTest
from tests.oneshot.base import RunTest, operation

WRITE = operation("write_file", "new", "text\n")


class MockTest(RunTest):
    def play(self, *operations, flags=(), status=0, **outcome):
        self.env["HOLT_CLAUDE_MOCK_FIXTURE"] = str(self.fixture(*operations, **outcome))
        return self.run_holt("--agent", "mock", *flags, status=status)

    def test_every_operation(self):
        self.project.commit({"old": "x\n"})
        self.play(
            operation("write_output", "summary.md", "overwritten"),
            operation("write_output", "/deep/pr-fix.json", "{}"),
            operation("write_file", "/a b/$(it's)\n", "\0é"),
            operation("append_file", "README", "more\n"),
            operation("append_file", "-made/empty"),
            operation("delete_file", "old"),
            operation("delete_file", "never/there"),
            summary="# Scripted",
        )
        self.assertEqual(
            (self.output("summary.md"), self.output("deep/pr-fix.json")), ("# Scripted", "{}")
        )
        self.assertIn("does not exist", self.stderr)
        self.apply_as_advised()
        self.assertEqual((self.root / "a b/$(it's)\n").read_text(), "\0é")
        self.assertEqual((self.root / "README").read_text(), "hello\nmore\n")
        self.assertEqual(
            ((self.root / "-made/empty").read_text(), (self.root / "old").exists()), ("", False)
        )

    def test_a_scripted_failure_still_has_its_patch(self):
        manifest = self.play(WRITE, success=False, result_text="gave up", status=1)
        self.assertEqual((manifest["error"], manifest["changed_files"]), ("gave up", 1))

    def test_max_steps(self):
        spec = self.saved("task.yaml", "goal: x\nconstraints: {max_steps: 1}")
        manifest = self.play(WRITE, operation("write_file", "b"), flags=("-s", spec), status=1)
        self.assertEqual(
            (manifest["error"], manifest["changed_files"]), ("it used up max_steps (1)", 1)
        )

    def test_nothing_outside_is_touched_even_with_no_sandbox(self):
        victim = self.saved("outside/victim", "intact")
        (self.root / "link").symlink_to(victim.parent)
        self.project.commit({"folder/file": "x"})
        for step, error in [
            (operation("write_file", "link/victim"), "leads outside"),
            (operation("delete_file", "link/victim"), "leads outside"),
            (operation("delete_file", "folder"), "directory"),
            (operation("write_output", "../up"), "not a file inside"),
        ]:
            self.assertIn(error, self.play(step, flags=("--sandbox", "none"), status=1)["error"])
        self.assertEqual(victim.read_text(), "intact")

    def test_each_way_to_name_it(self):
        path = self.fixture(WRITE, name="context/f.json")
        both = "HOLON_CLAUDE_DRIVER=mock,HOLON_CLAUDE_MOCK_FIXTURE=/holon/input/context/f.json"
        self.assertEqual(self.run_holt("-c", path.parent, "-e", both)["changed_files"], 1)
        self.assertIn("fixture not found", self.run_holt("-e", both, status=1)["error"])
        self.env.update(HOLON_CLAUDE_DRIVER="mock", HOLON_CLAUDE_MOCK_FIXTURE="../context/f.json")
        self.assertEqual(self.run_holt()["changed_files"], 1)
        self.run_script('cp "$HOLON_CLAUDE_MOCK_FIXTURE" /holon/output/seen')
        self.assertEqual(self.output("seen"), path.read_text())


class FixtureTest(unittest.TestCase):
    GOOD = {"version": "v1", "operations": [WRITE], "outcome": {"success": True}}

    def test_encodings(self):
        text = json.dumps(self.GOOD, indent=1).replace("\n", "\r\n")
        for encoding in ("utf-8-sig", "utf-16"):
            self.assertEqual(
                parse_fixture(text.encode(encoding), "f"), parse_fixture(text.encode(), "f")
            )

    def test_what_is_refused(self):
        for change, cause in [
            ({"version": "v2"}, "version: 'v2' is not one of v1"),
            ({"outcome": None}, "outcome: required"),
            ({"operations": [WRITE, operation("write", "a")]}, "operations[1].type"),
            ({"operations": [operation("write_file", "a/../../b")]}, "operations[0].path"),
            ({"operations": [operation("write_file", "a", 1)]}, "content: expected text"),
        ]:
            with self.assertRaises(HoltError) as caught:
                parse_fixture(json.dumps(self.GOOD | change).encode(), "f")
            self.assertIn(cause, caught.exception.explanation)
        with self.assertRaisesRegex(HoltError, "line 2 column 1") as caught:
            parse_fixture(b"{\n", "f")
        example = caught.exception.next_steps.partition("For example:")[2]
        self.assertTrue(parse_fixture(example.encode(), "f").operations)


class MockInATeamTest(JobTest):
    def test_it_commits_and_rejects(self):
        def fixture(success):
            outcome = {"success": success, "result_text": "my words"}
            return {"f.json": json.dumps({**FixtureTest.GOOD, "outcome": outcome})}

        agent = {"driver": "mock", "fixture": "f.json", "workspace": {"mode": "rw"}}
        result = self.succeed({**agent, "bids": {"*": "exclusive"}}, fixture(True))
        self.assertEqual(self.stored(result, "new"), "text")
        result = self.succeed({**agent, "bids": {"*": "review"}}, fixture(False))
        self.assertEqual(result.outcome.payload, "rejected\n\nmy words")
