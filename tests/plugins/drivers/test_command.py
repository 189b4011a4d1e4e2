from tests.jobs.base import JobTest
from tests.support import emit, script, writer

WORK = {"GoalDefined": "exclusive"}


class CommandDriver(JobTest):
    def test_bad_output_is_a_failure_that_says_why(self):
        cases = {
            "echo oops >&2; exit 7": "exited with status 7: oops",
            "true": "not exactly one JSON object",
            f"echo chatter; {emit('Note')}": "not exactly one JSON object",
            "echo '[]'": "not a JSON object",
            """echo '{"artefact_type":"Note"}'""": "summary must be a string",
            """echo '{"artefact_type":"N","summary":"s","artefact_payload":{}}'""": "must be a string",
            emit("Note", "", "Odd"): "structural_type must be one of",
            emit("CodeCommit", "abcdef0123"): "names no commit",
            emit("CodeCommit", "HEAD"): "names no commit",
            "yes": "more than its limit of 10 MiB",
        }
        for text, reason in cases.items():
            with self.subTest(text):
                outcome = self.run_job(script(text, WORK)).outcome
                self.assertEqual(outcome.status, "failed")
                self.assertIn(reason, outcome.summary)

    def test_a_failed_writer_keeps_its_work(self):
        result = self.run_job(writer("echo half > x; exit 1"))
        self.assertEqual(self.runner().store.git("show", f"{result.refs[0]}:x"), "half")

    def test_leftovers_follow_the_named_commit_which_is_not_replaced(self):
        then = f"git add -A; git commit -qm x; echo more > y; {emit('CodeCommit', '$(git rev-parse HEAD)')}"
        result = self.succeed(writer("echo x > x", then=then))
        self.assertEqual(result.outcome.payload, result.payload_commit)
        self.assertEqual(self.runner().store.resolve(f"{result.commit}^"), result.payload_commit)
        self.assertEqual(self.changed(result), ["x", "y"])

    def test_a_commit_on_another_branch_and_in_a_pack_is_collected(self):
        text = "git checkout -qb side; echo x > x; git add x; git commit -qm x; git checkout -q -; git gc -q"
        result = self.succeed(
            writer(text, then=emit("CodeCommit", "$(git rev-parse --short side)"))
        )
        self.assertEqual(self.stored(result, "x"), "x")

    def test_an_ignored_file_is_kept_only_if_the_agent_adds_it(self):
        agent = writer("echo a > a.log; echo b > b.log; git add -f a.log")
        self.assertEqual(self.changed(self.succeed(agent, {".gitignore": "*.log"})), ["a.log"])
