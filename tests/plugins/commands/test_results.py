import os
import signal

from tests.support import HoltTest, writer


class Results(HoltTest):
    def setUp(self):
        super().setUp()
        self.up({"Coder": writer("echo agent >> README; ls > seen")}, {"other": "one\n"})

    def test_diff_then_apply_after_the_user_has_moved_on(self):
        result = self.forage()
        short = result["workflow_id"][:8]
        self.assertIn("+agent\n", self.holt("diff", short).stdout)
        self.assertIn("2 files changed", self.holt("diff", result["branch"], "--stat").stdout)
        self.project.commit({"other": "two\n"})
        done = self.holt("apply", short, "-f", "value", "-c", "action")
        self.assertEqual(done.stdout, "merged\n")
        self.assertRegex(done.stderr, "no gate saw the merged tree.*holt land")
        self.assertEqual((self.root / "README").read_text(), "hello\nagent\n")
        self.assertEqual(self.json("apply", short)["action"], "already applied")

    def test_verify_takes_a_workflows_id_unless_git_knows_the_name(self):
        result = self.forage()
        for name in ("last", result["workflow_id"][:8], result["workflow_id"]):
            self.assertEqual(self.json("verify", name)["commit"], result["commit"])
        self.fails("'0123abcd' is not a commit", "verify", "0123abcd")
        self.git("branch", "last", self.base)
        self.fails("no receipt", "verify", "last")
        self.assertIn("Every workflow has ended", self.holt("wait", "--all").stderr)

    def test_a_conflict_changes_nothing(self):
        result = self.forage()
        head = self.project.commit({"README": "mine\n"})
        self.assertIn(
            "README",
            self.fails("the result does not apply cleanly", "apply", result["workflow_id"]),
        )
        self.assertEqual(
            (self.git("rev-parse", "HEAD"), self.git("status", "--porcelain")), (head, "")
        )

    def test_allow_dirty_starts_from_a_snapshot_and_applies_only_the_agents_changes(self):
        self.project.write({"other": "edited\n", "draft": "new\n"})
        index = (self.root / ".git/index").read_bytes()
        result = self.forage("do it", "--allow-dirty")
        self.assertEqual((self.root / ".git/index").read_bytes(), index)
        self.assertIn("draft", self.show(result, "seen"))
        self.assertNotIn("edited", self.holt("diff", result["workflow_id"]).stdout)
        self.assertNotIn("no gate saw", self.holt("apply", result["workflow_id"]).stderr)
        self.assertEqual(
            self.git("status", "--porcelain").split(),
            ["M", "README", "M", "other", "??", "draft", "??", "seen"],
        )
        self.git("stash", "--include-untracked")
        self.assertEqual(self.json("apply", result["workflow_id"])["action"], "cherry-picked")
        self.assertEqual(self.git("diff", "--name-only", self.base).split(), ["README", "seen"])

    def test_nothing_of_the_users_is_overwritten_whatever_they_have_configured(self):
        workflow_id = self.forage()["workflow_id"]
        self.git("config", "merge.autoStash", "true")
        self.project.write({"README": "mine\n", "seen": "mine\n", ".git/info/exclude": "seen\n"})
        self.assertIn("seen", self.fails("the result would overwrite", "apply", workflow_id))
        (self.root / "seen").unlink()
        self.fails("the result does not apply cleanly", "apply", workflow_id)
        self.assertEqual((self.root / "README").read_text(), "mine\n")
        self.assertEqual(self.git("rev-parse", "HEAD"), self.base)

    def test_a_branch_named_holt_and_a_linked_worktree(self):
        linked = self.scratch / "linked"
        self.git("worktree", "add", "--quiet", "-b", "holt", str(linked))
        result = self.forage()
        self.assertEqual(result["branch"], f"holt-{result['workflow_id'][:8]}")
        self.holt("apply", "--name", "default-1", result["workflow_id"], cwd=linked)
        self.assertEqual(
            self.git("rev-parse", "HEAD", "holt").split(), [self.base, result["commit"]]
        )

    def in_a_slow_hook(self, name, workflow_id):
        """Start `apply`, and return it once it is in this hook, which ends when `go` exists."""
        entered, hook = self.scratch / name, self.root / ".git/hooks" / name
        self.project.write(
            {
                str(hook): f"#!/bin/sh\ntouch {entered}\n"
                f"until [ -e {self.scratch}/go ]; do sleep 0.02; done\n"
            }
        )
        hook.chmod(0o755)
        process = self.spawn(
            "apply",
            workflow_id,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.eventually(entered.exists)
        hook.unlink()
        entered.unlink()
        return process

    def test_an_interrupt_leaves_all_of_it_or_nothing_and_spares_the_users_edits(self):
        workflow_id = self.forage()["workflow_id"]
        head = self.project.commit({"other": "two\n"})
        self.project.write({"draft": "mine\n"})
        for hook, number in (("pre-merge-commit", signal.SIGINT), ("commit-msg", signal.SIGTERM)):
            process = self.in_a_slow_hook(hook, workflow_id)
            self.project.write({"other": "saved meanwhile\n"})
            os.killpg(process.pid, number)
            self.assertEqual(process.wait(), 130)
            self.assertEqual(
                self.git("status", "--porcelain").split(), ["M", "other", "??", "draft"]
            )
            self.assertEqual(self.git("rev-parse", "HEAD"), head)
        process = self.in_a_slow_hook("commit-msg", workflow_id)
        self.project.write({"README": "saved on top of the merge\n"})
        os.killpg(process.pid, signal.SIGINT)
        process.wait()
        self.assertEqual((self.root / "README").read_text(), "saved on top of the merge\n")
        self.git("restore", "README")
        process = self.in_a_slow_hook("post-merge", workflow_id)
        os.killpg(process.pid, signal.SIGINT)
        self.assertEqual(process.wait(), 0)
        self.assertEqual(self.git("show", "HEAD:README"), "hello\nagent")
        self.assertFalse((self.root / ".git/MERGE_HEAD").exists())

    def test_an_interrupt_amid_the_writing_of_files_is_undone(self):
        workflow_id = self.forage()["workflow_id"]
        self.project.write({".git/info/attributes": "seen filter=fatal\n"})
        self.git("config", "filter.fatal.smudge", "kill -INT 0")  # README is written by then
        process = self.spawn(
            "apply",
            workflow_id,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.assertEqual(process.wait(), 130)
        self.assertEqual(
            (self.git("rev-parse", "HEAD"), self.git("status", "--porcelain")), (self.base, "")
        )

    def test_a_second_apply_waits_for_the_first(self):
        workflow_id = self.forage()["workflow_id"]
        self.project.commit({"other": "two\n"})
        first = self.in_a_slow_hook("commit-msg", workflow_id)
        second = self.spawn("apply", workflow_id)
        self.assertIn("Waiting for another holt", second.stderr.readline())
        (self.scratch / "go").touch()
        self.assertEqual((first.wait(), second.wait()), (0, 0))
        self.assertIn("already applied", second.stdout.read())
        self.assertEqual(self.git("status", "--porcelain"), "")

    def test_unknown_ids(self):
        for command in ("status", "wait", "diff", "apply"):
            self.fails("workflow 'abcdef' not found", command, "abcdef")
        self.fails("artefact '*' not found", "hoard", "*")


class Revisions(HoltTest):
    """Each version rewrites the same line, and the second takes back a file of the first."""

    def setUp(self):
        super().setUp()
        third, second = "*third*) echo 3 > x", "*second*) echo 2 > x; rm junk"
        self.up(
            {"Coder": writer(f"case $input in {third};; {second};; *) echo 1 | tee x >junk; esac")}
        )

    def apply_each_version(self, workflow_id, action):
        for text, content in (("", "1\n"), ("second", "2\n"), ("third", "3\n")):
            if text:
                self.holt("revise", workflow_id, text, "--wait")
            self.assertEqual(self.json("apply", workflow_id)["action"], action)
            self.assertEqual((self.root / "x").read_text(), content)
            self.assertEqual((self.root / "junk").exists(), not text)
            self.assertEqual(self.json("apply", workflow_id)["action"], "already applied")

    def test_merged(self):
        workflow_id = self.forage()["workflow_id"]
        self.project.commit({"README": "moved on\n"})
        self.apply_each_version(workflow_id, "merged")

    def test_on_a_detached_head_that_lacks_the_base(self):
        self.project.commit({"README": "moved on\n"})
        workflow_id = self.forage()["workflow_id"]
        self.git("checkout", "--quiet", "--detach", self.base)
        self.apply_each_version(workflow_id, "cherry-picked")
        self.assertEqual(self.git("diff", "--name-only", self.base), "x")

    def test_from_a_snapshot(self):
        self.project.write({"README": "edited\n"})
        workflow_id = self.forage("do it", "--allow-dirty")["workflow_id"]
        self.apply_each_version(workflow_id, "applied to the working tree")
