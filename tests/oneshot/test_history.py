"""Runs share a repository's history on disk, and each sees only its own commit's."""

import os

from tests.oneshot.base import RunTest

LOOK = "git fsck --full >&2; git cat-file --batch-all-objects --batch-check > /holon/output/objects"


class History(RunTest):
    def grow(self):
        self.project.commit({"old.bin": os.urandom(1_200_000)})
        (self.root / "old.bin").unlink()
        return self.project.commit()

    def packs(self):
        return {(it.parent.name, it.name) for it in self.scratch.glob("state/packs/*/*/*.pack")}

    def assert_sees_its_history_alone(self):
        self.run_script(f"{LOOK}; touch f")
        seen = {line.split()[0] for line in self.output("objects").splitlines()}
        wanted = self.git("rev-list", "--objects", "--no-object-names", "HEAD", "main")
        self.assertEqual(seen, set(wanted.split()))

    def test_later_commits_and_other_branches_use_the_same_packs(self):
        self.grow()
        self.git("switch", "-qc", "private")
        self.grow()
        self.assert_sees_its_history_alone()
        self.assertEqual(len(packs := self.packs()), 2)
        self.git("switch", "-q", "main")
        self.project.commit({"later": ""})
        self.assert_sees_its_history_alone()
        self.assertEqual(self.packs(), packs)

    def test_a_pack_that_is_damaged_or_collected_is_made_again(self):
        for _ in range(2):
            self.grow()
            self.assert_sees_its_history_alone()
        os.truncate(min(self.scratch.glob("state/packs/*/*/*.pack")), 100)
        self.assert_sees_its_history_alone()
        self.assertIn("history", {it["kind"] for it in self.json("gc", "--older-than", "0")})
        self.assertEqual(self.packs(), set())


class SideWork(RunTest):
    def test_a_stash_outlives_the_run(self):
        self.run_script("echo aside >> README; git stash -q; touch f")
        self.assertIn("side-work.bundle 'refs/*:refs/*'", self.stderr)
        self.git("fetch", "-q", str(self.out / "side-work.bundle"), "refs/*:refs/*")
        self.assertEqual(self.git("show", "refs/holt/run-stash:README"), "hello\naside")
