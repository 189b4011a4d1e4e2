"""`holt.api.Holt`, as a program would use it."""

import contextlib
import io

from holt.api import AppContext, Artefact, Holt, HoltError
from tests.api.base import example
from tests.support import HoltTest, check, writer

SECRET = "dummy-0123456789abcdef"


class FromPython(HoltTest):
    def open(self, **options):
        self.enterContext(self.project.entered(self.scratch))  # not the project's folder
        return self.enterContext(Holt(self.root, **options))

    def test_the_manuals_example_prints_the_diff(self):
        self.up({"Coder": writer("echo new > x"), "Tests": check("test -e x")})
        with self.project.entered(), contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(example("with Holt", "python"))
        self.assertIn("+new", printed.getvalue())

    def test_a_goal_is_steered_from_start_to_apply(self):
        block, release, mounts = self.gate()
        self.up({"Coder": writer(f"{block}; echo line >> x")}, mounts=mounts)
        holt = self.open()
        started = holt.start("Add a line", budget_usd=3)
        self.assertEqual((started.base, started.budget_usd), (self.base, 3))
        self.assertEqual(holt.wait(started.id, timeout=0.1).state, "running")
        self.assertEqual(holt.cancel(started.id[:8]).state, "cancelled")
        self.assertEqual(holt.resume(started.id).state, "running")
        release()
        self.assertEqual(holt.wait(started.id).state, "succeeded")
        holt.revise(started.id, "One more")
        result = holt.wait(started.id)
        self.assertEqual(holt.workflow(started.id), result)
        self.assertEqual(holt.apply(started.id), result.commit)
        self.assertEqual((self.root / "x").read_text(), "line\nline\n")

    def test_bad_requests_raise_and_store_nothing(self):
        self.up({"Coder": writer("true")})
        holt = self.open()
        self.assertRaisesRegex(HoltError, "goal cannot be empty", holt.start, " ")
        self.assertRaisesRegex(HoltError, "invalid budget", holt.start, "x", budget_usd=-1)
        self.assertRaisesRegex(HoltError, "not found", holt.wait, "abc")
        self.project.write({"dirt": ""})
        self.assertRaisesRegex(HoltError, "not clean", holt.start, "x")
        self.assertEqual(self.json("hoard"), [])
        self.holt("down")
        self.assertRaisesRegex(HoltError, "is not running", holt.workflow, "abc")

    def test_a_secret_is_redacted_however_the_text_is_posted(self):
        self.env["MY_API_KEY"] = SECRET
        self.up({"Coder": writer("echo x >> x", environment=["MY_API_KEY"])})
        said = []
        holt = self.open(say=said.append)
        done = holt.wait(holt.start(f"use {SECRET}").id)
        holt.revise(done.id, f"no, {SECRET}")
        with self.project.entered():
            context = AppContext()
            context.holt_for(None).start(f"plugin {SECRET}")
            context.blackboard.post(Artefact(type="GoalDefined", payload=f"raw {SECRET}"))
        self.assertIn("Warning: the text held the value of a secret", said[0])
        exported = self.holt("export").stdout
        self.assertNotIn(SECRET, exported)
        self.assertIn("raw [redacted:MY_API_KEY]", exported)
