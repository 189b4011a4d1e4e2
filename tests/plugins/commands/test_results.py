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
        self.assertEqual(self.json("apply", short)["action"], "merged")
        self.assertEqual((self.root / "README").read_text(), "hello\nagent\n")
        self.assertEqual(self.json("apply", short)["action"], "already applied")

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
        self.holt("apply", result["workflow_id"])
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
