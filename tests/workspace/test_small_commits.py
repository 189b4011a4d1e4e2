"""What Holt commits and packs by itself is what git would have."""

import os
import random
from unittest import mock

from holt.git.command import Git
from holt.workspace.checkout import CheckoutPool
from holt.workspace.harvesting import harvest
from holt.workspace.repository import Workspace
from holt.workspace.store import Store, identity_of
from tests.support import HoltTest

# Around "a/", these sort one way as files and another as folders.
NAMES = ["a", "a.b", "a-", "a0", "é\n", os.fsdecode(b"\xff")]
REF = "refs/holt/12345678/Agent/1"


class SmallCommits(HoltTest):
    def begin(self, object_format="sha1"):
        self.enterContext(self.project.entered())
        (self.root / ".git").rename(self.scratch / "unused.git")
        self.git("init", "--quiet", f"--object-format={object_format}")
        self.base = self.project.commit({"a/a/a": "1", "a/a.b": "2", "a.b": "3", "a0/a": "#!4"})
        self.store = Store(self.scratch / "store.git", Workspace(self.root))
        self.store.import_commit(self.base)
        self.checkout = CheckoutPool(self.scratch / "checkouts", self.store).at("job")
        self.checkout.folder.mkdir()

    def lay(self):
        self.checkout.lay(self.base)
        self.checkout.open_to_agent(str(self.store.path / "objects"), identity_of("Agent"), [])
        return self.checkout.tree

    def hand_in(self):
        commit = harvest(self.checkout, "Work\0\n\nIn full.\n", identity_of("Agent")).commit
        self.store.keep(REF, commit)
        self.store.export_refs(REF)
        self.assertEqual(self.git("rev-parse", REF), commit)
        return commit

    def agrees_with_git(self, object_format):
        self.begin(object_format)
        git = self.checkout.git.with_env(GIT_INDEX_FILE=self.scratch / "index")
        for seed in range(12):
            chance, tree = random.Random(seed), self.lay()
            for _ in range(3):
                path = tree.joinpath(*chance.choices(NAMES, k=chance.randrange(1, 4)))
                for parent in reversed(path.parents):
                    if parent.is_relative_to(tree) and not parent.is_dir():
                        parent.unlink(missing_ok=True)
                        parent.mkdir()
                if path.is_dir():
                    path.rename(self.scratch / f"gone-{chance.random()}")
                path.unlink(missing_ok=True)
                if chance.random() < 0.2:
                    path.symlink_to("nowhere")
                else:
                    path.write_bytes(chance.randbytes(chance.choice([0, 15, 16, 2048, 300_000])))
                    path.chmod(chance.choice([0o644, 0o755]))
            commit = self.hand_in()
            (self.scratch / "index").unlink(missing_ok=True)
            git("add", "--all")
            self.assertEqual(self.git("rev-parse", f"{REF}^{{tree}}"), git("write-tree"), seed)
            listed = git.paths(
                "diff-tree", "-r", "-z", "--name-only", "--no-renames", self.base, commit
            )
            self.assertCountEqual(self.store.changed_paths(self.base, commit), listed, seed)
        facts = self.git("log", "-1", "--format=%P %an <%ae> %cn%n%B", REF)
        expected = f"{self.base} Agent <agent@agents.holt.invalid> Agent\nWork\n\nIn full."
        self.assertEqual(facts, expected)
        self.git("fsck", "--strict")
        self.store.git("fsck", "--strict")

    def test_trees_and_changes_agree_with_git(self):
        self.agrees_with_git("sha1")

    def test_they_agree_with_sha256_too(self):
        self.agrees_with_git("sha256")

    def test_a_small_change_takes_few_git_processes(self):
        self.begin()
        (self.lay() / "a.b").write_text("first")
        self.hand_in()
        with mock.patch.object(Git, "run", autospec=True, side_effect=Git.run) as run:
            (self.lay() / "a.b").write_text("second")
            self.hand_in()
        self.assertEqual(run.call_count, 4, run.call_args_list)

    def test_a_large_file_arrives_too(self):
        self.begin()
        (self.lay() / "large").write_bytes(bytes(2 << 20))
        self.hand_in()
        self.assertEqual(self.git("cat-file", "-s", f"{REF}:large"), str(2 << 20))

    def test_an_ignored_attributes_file_does_not_change_an_untouched_one(self):
        self.begin()
        self.store.import_commit(base := self.project.commit({"crlf": "1\r\n"}))
        self.base, files = base, {".gitignore": ".gitattributes\n", ".gitattributes": "* text\n"}
        tree = self.lay()
        for name, text in {**files, "crlf": "1\r\n"}.items():
            (tree / name).write_bytes(text.encode())
        self.assertEqual(self.git("diff", "--name-only", base, self.hand_in()), ".gitignore")

    def test_a_ref_that_git_has_locked_is_left_to_git(self):
        self.begin()
        (lock := self.store.path / f"{REF}.lock").parent.mkdir(parents=True)
        lock.touch()
        os.utime(lock, (0, 0))  # so it is stale, and Holt's git clears it
        (self.lay() / "new").touch()
        with mock.patch.dict(os.environ, HOLT_HOME=str(self.scratch)):
            self.hand_in()
        self.assertFalse(lock.exists())
