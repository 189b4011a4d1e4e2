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

    def test_unknown_ids(self):
        for command in ("status", "wait", "diff", "apply"):
            self.fails("workflow 'abcdef' not found", command, "abcdef")
        self.fails("artefact '*' not found", "hoard", "*")
