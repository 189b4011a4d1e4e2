import unittest

from holt.pup.commit_message import Message, _closing_only, _commit_messages, _of_accounts
from holt.workspace.repository import Workspace
from holt.workspace.store import Store
from tests.support import HoltTest, check, emit, writer

GOAL = Message("goal", "The goal", "")


class Scripts(HoltTest):
    def test_after_a_rework_the_message_tells_of_every_commit(self):
        work = (
            "if [ -e x ]; then m='Spell it right'; else m='feat: add x'; fi; echo x >> x; "
            'git add x; git commit -qm "$m"; date +%N > left'
        )
        coder = writer(work, then=emit("CodeCommit", "$(git rev-parse HEAD)"))
        team = {"Coder": coder, "Tests": check("test $(wc -l < x) = 2")}
        self.up(team, commit={"message": "writer", "signoff": True})
        commit = self.forage("hey, could you")["commit"]
        self.assertRegex(
            self.git("log", "-1", "--format=%B", commit),
            r"\Afeat: add x\n\n\* Spell it right\n\nSigned-off-by: Test <test@example.invalid>\nHolt-",
        )

    def test_amended_commits_and_other_peoples_are_left_out(self):
        def commit(message, *flags):
            self.git("commit", "--quiet", "--allow-empty", "--message", message, *flags)
            return self.git("rev-parse", "HEAD")

        base, first = commit("Base"), commit("Typo")
        second, theirs, third = (
            commit("Mine", "--amend"),
            commit("Landed meanwhile"),
            commit("Mend"),
        )
        with self.project.entered():
            store = Store(self.scratch / "store.git", Workspace(self.root))
            for each in (first, third):
                store.ensure(each)
        found = _commit_messages(store, [base, first, theirs], [first, second, third])
        self.assertEqual(found, ["Mine", "Mend"])


class Accounts(unittest.TestCase):
    def test_what_models_write_becomes_a_plain_message(self):
        prose = "I looked into it and " * 6 + "it works."
        for account, message in (
            ("```\nAdd x\n\nWhy.\n```", "Add x\n\nWhy.\n\nOurs: 1"),
            ("## Add x\nWhy.\n---\nFor the reviewer.", "Add x\n\nWhy.\n\nOurs: 1"),
            (
                "**Add x** [skip ci]\n\nHolt-Receipt: sha256:0\nSigned-off-by: A <a>",
                "Add x\n\nOurs: 1",
            ),
            ("Add x\n\nCo-authored-by: A <a>", "Add x\n\nCo-authored-by: A <a>\nOurs: 1"),
            ("Add \x1b[2Jx", "Add \\x1b[2Jx\n\nOurs: 1"),
            (prose, f"The goal\n\n{prose}\n\nOurs: 1"),
            (" \n", "The goal\n\nOurs: 1"),
        ):
            self.assertEqual(_of_accounts([account], GOAL).text("Ours: 1"), message)

    def test_only_an_issue_that_the_goal_names_is_closed(self):
        said = _closing_only("See #12", "Fixes #12, closes #1 and resolves a/b#3")
        self.assertEqual(said, "Fixes #12, addresses #1 and addresses a/b#3")
