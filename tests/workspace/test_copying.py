"""Commits pass between the store and the user's repository without a look at all their refs."""

from unittest import mock

from holt.git.command import Git
from holt.workspace.repository import Workspace
from holt.workspace.store import Store, identity_of
from tests.support import HoltTest


class Copying(HoltTest):
    def setUp(self):
        super().setUp()
        self.base = self.project.commit({"a": "1"})
        with self.project.entered():
            self.store = Store(self.scratch / "store" / "store.git", Workspace.find(self.root))
            self.store.import_commit(self.base)
        spy = mock.patch.object(Git, "run", autospec=True, side_effect=Git.run)
        self.ran = self.enterContext(spy)

    def calls(self, verb):
        return [it for it in self.ran.call_args_list if verb in it.args]

    def test_a_later_commit_comes_in_whole_with_no_fetch(self):
        self.project.commit({"b": "2"})
        self.store.import_commit(tip := self.project.commit({"c/d": "3"}))
        self.assertEqual(self.calls("fetch"), [])
        self.assertEqual(self.store.resolve(f"refs/imported/{tip}"), tip)
        self.assertEqual(self.store.git("show", f"{tip}:b", f"{tip}:c/d"), "23")
        self.store.git("fsck", "--connectivity-only")

    def test_a_commit_that_strict_checks_refuse_still_comes_in(self):
        who = "A <a@b.invalid> 1 +51800"  # old tools wrote such time zones
        text = f"tree {self.store.tree_of(self.base)}\nparent {self.base}\nauthor {who}\ncommitter {who}\n\nOld\n"
        writing = ("hash-object", "-w", "--literally", "-t", "commit", "--stdin")
        odd = self.store.workspace._git(*writing, stdin=text.encode())
        self.store.import_commit(odd)
        self.assertEqual(self.store.resolve(f"refs/imported/{odd}"), odd)

    def test_work_goes_out_naming_only_the_imports_that_it_stands_on(self):
        self.store.import_commit(later := self.project.commit({"b": "2"}))
        work = self.store.commit(self.store.tree_of(later), [self.base], "Work", identity_of("A"))
        self.store.keep("refs/holt/work", work)
        self.store.export_refs("refs/holt/work")
        self.assertEqual(self.git("rev-parse", "refs/holt/work"), work)
        asked = self.calls("pack-objects")[-1].kwargs["stdin"].decode()
        self.assertEqual((asked.split(), self.calls("fetch")), ([work, f"^{self.base}"], []))
