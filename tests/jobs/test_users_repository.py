"""A checkout is the user's repository as they know it, and nothing that an agent did vanishes."""

import re
import shutil

from tests.jobs.base import JobTest
from tests.support import QuickProject, check, emit, writer

LEAVE = emit("CodeCommit", "$(git rev-parse HEAD)")
NESTED = "git init -q web; echo app > web/a; git -C web add a; git -C web commit -qm a"


def warnings(result):
    return " ".join(result.outcome.details.get("warnings", ()))


class Names(JobTest):
    def test_tags_both_branches_and_the_base_are_there(self):
        self.project.commit({"old": "1"})
        self.git("tag", "-a", "v1.0", "-m", "release")
        self.git("switch", "-qc", "work")
        self.project.commit({"mine": "1"})
        self.git("switch", "-q", "main")
        self.project.commit({"later": "1"})
        self.git("switch", "-q", "work")
        work = self.succeed(writer("echo x > new")).commit
        gate = check(
            'git describe | grep ^v1.0-; test "$(git diff --name-only work...HEAD)" = new;'
            "git diff --name-only main...HEAD | grep mine; git cat-file -e main:later;"
            'test "$(git diff --name-only $HOLT_BASE_COMMIT)" = new'
        )
        self.approve(gate, start=work)
        self.git("tag", "v2.0", self.base)
        self.approve(check("git describe --tags | grep ^v2.0-"), start=work)

    def test_the_users_ignore_rules_hold_in_a_linked_worktree(self):
        self.project.commit({"../ignore": "*.pyc\nkept.*\n", ".git/info/exclude": "*.o\n!kept.txt"})
        self.git("config", "core.excludesFile", str(self.scratch / "ignore"))
        self.git("worktree", "add", "-q", "../linked")
        self.root = self.project.root = self.scratch / "linked"
        for then in ({}, {"then": emit("Note")}):
            result = self.succeed(writer("touch a.pyc a.o kept.txt", **then))
            self.assertEqual(self.changed(result), ["kept.txt"])


class PartialClones(JobTest):
    def setUp(self):
        super().setUp()
        source = self.enterContext(QuickProject())
        source.git("config", "uploadpack.allowFilter", "true")
        for text in "12":
            source.commit({"mine/a": text, "other/b": f"b{text}", "other/c": f"c{text}"})
        source.git("tag", "v1", "HEAD~")
        shutil.rmtree(self.root / ".git")
        self.git("clone", "-q", "--filter=blob:none", "--sparse", source.root.as_uri(), ".")
        self.git("sparse-checkout", "set", "mine")

    def test_history_is_whole_and_only_what_the_user_has_is_laid(self):
        script = "test ! -e other; test $(git rev-list --count v1..) -ge 2; echo 3 > mine/a"
        for then in ({}, {"then": emit("Note")}):
            result = self.succeed(writer(script, **then))
            self.assertEqual(self.changed(result), ["mine/a"])
        with self.project.entered():
            self.runner().store.export_refs(*result.refs)
        self.assertEqual(self.git("show", f"{result.refs[0]}:mine/a"), "3")

    def test_a_gate_sees_work_outside_the_sparse_folders(self):
        result = self.succeed(writer("mkdir other; echo new | tee other/b > other/d", then=LEAVE))
        self.assertEqual(self.changed(result), ["other/b", "other/d"])
        self.approve(
            check("grep new other/b; test -e other/d -a ! -e other/c"), start=result.commit
        )


class UntouchedFiles(JobTest):
    def test_line_endings_stay_as_they_were_committed(self):
        self.project.commit({"dos.txt": "a\r\n", "mixed.bat": "a\r\nb\n"})
        self.project.commit({".gitattributes": "*.txt text\n*.bat text eol=crlf\n"})
        self.git("reset", "-q", "HEAD~", "--", "dos.txt", "mixed.bat")
        self.git("commit", "-q", "--allow-empty", "-m", "As they were")
        self.project.write({".git/info/attributes": "dos.txt -text\nmixed.bat -text\n"})
        for then in ({}, {"then": LEAVE}):
            result = self.succeed(writer("touch dos.txt mixed.bat new", **then))
            self.assertEqual(self.stored(result, "dos.txt"), "a\r")
            self.assertEqual(self.changed(result), ["new"])

    def test_an_agents_own_sparse_checkout_deletes_nothing(self):
        agent = writer("git sparse-checkout set d; test ! -e e/f; rm d/f", then=LEAVE)
        self.assertEqual(self.changed(self.succeed(agent, {"d/f": "1", "e/f": "2"})), ["d/f"])


class Filters(JobTest):
    FILES = {".gitattributes": "secret/* filter=lock\n", "secret/old": "x\n"}

    def setUp(self):
        super().setUp()
        for key, value in {"clean": "base64", "smudge": "base64 -d", "required": "true"}.items():
            self.git("config", f"filter.lock.{key}", value)

    def test_clear_text_reaches_no_ref_however_it_was_written(self):
        write = "echo plain > secret/new"
        scripts = (
            write,
            f"{write}; : > .gitattributes",
            f"{write}; git add -A; git commit -qm a; rm secret/new",
            "echo plain >> secret/old; git stash -q",
            "mv README secret/",
        )
        for script in scripts:
            with self.subTest(script):
                result = self.succeed(writer(f"{script}; echo 1 > fine"), self.FILES)
                self.assertIn("need a git filter: secret/", result.objection)
                history = self.runner().store.git("log", "-p", "-m", *result.refs, f"^{self.base}")
                self.assertNotIn("plain", history)
                self.assertEqual(self.stored(result, "fine"), "1")

    def test_other_work_is_accepted_with_a_warning(self):
        result = self.succeed(writer("git mv secret/old secret/moved"), self.FILES)
        self.assertEqual(result.objection, "")
        self.assertIn("do not run the git filter lock", warnings(result))


class NothingVanishes(JobTest):
    def kept(self, result, text):
        """The refs whose history adds this text."""
        log = ("log", "-m", "--format=%H", "-s", f"-S{text}", f"^{self.base}")
        return [
            ref for ref in result.refs if self.runner().store.git(*log, ref, "--", ":!holt.yml")
        ]

    def test_a_folder_with_its_own_git_arrives_as_files(self):
        for then in ({}, {"then": emit("Note")}):
            result = self.succeed(writer(NESTED, **then))
            self.assertEqual(self.changed(result), ["web/a"])
            self.assertIn(result.payload_commit, ("", result.commit))
            self.assertIn("web had a .git of its own", warnings(result))

    def test_stashes_branches_and_detached_commits_are_kept(self):
        script = """
            echo one >> README; git stash -q; echo two > u; git stash -qu
            git switch -qc side/b; echo three >> README; git commit -qam a; git switch -q work
            git switch -qd; echo four >> README; git commit -qam a; git switch -q work
            git pack-refs --all; echo x > x"""
        result = self.succeed(writer(script))
        for text in ("one", "two", "three", "four"):
            self.assertEqual(len(self.kept(result, text)), 1, text)
        self.assertEqual((self.changed(result), result.objection), (["x"], ""))
        self.assertEqual(sum(f"{ref}" in warnings(result) for ref in result.refs[:-1]), 4)

    def test_a_merged_branch_and_an_amended_commit_are_no_side_work(self):
        script = (
            "git switch -qc b; touch x; git add x; git commit -qm a; git commit -q --amend -m b"
        )
        result = self.succeed(writer(f"{script}; git switch -q work; git merge -q b; touch y"))
        self.assertEqual((len(result.refs), warnings(result)), (1, ""))

    def test_work_on_an_older_commit_is_sent_back_until_it_holds_the_base(self):
        self.git("tag", "old", self.project.commit({"kept": "1\n"}))
        self.project.commit({"kept": "2\n", "feature": "new\n"})
        for script in ("git reset -q --hard old; echo 3 > kept", "git switch -qc fix old"):
            result = self.succeed(writer(f"{script}; touch x"), protect=[])
            self.assertIn(
                "would undo changes to: README, feature, holt.yml, kept\n", result.objection
            )
        merge, reset = re.findall("`(.+?)`", result.objection)
        for advice, changed in ((merge, "x y"), (reset, "README feature holt.yml kept x y")):
            mended = self.succeed(writer(f"{advice} >&2; touch y"), start=result.commit, protect=[])
            self.assertEqual((self.changed(mended), mended.objection), (changed.split(), ""))

    def test_a_later_writer_may_amend_an_earlier_ones_work_but_not_drop_it(self):
        first = self.succeed(writer("echo 1 > first")).commit
        amending = writer("echo 2 > first; git commit -qa --amend -m mine", then=LEAVE)
        self.assertEqual(self.succeed(amending, start=first).objection, "")
        dropped = self.succeed(writer("git reset -q --hard HEAD~; touch x"), start=first)
        self.assertIn("would undo changes to: first\n", dropped.objection)

    def test_a_repository_that_was_begun_again_undoes_nothing(self):
        script = "echo 2 > README; rm -rf .git; git init -q; git add -A; git commit -qm a"
        result = self.succeed(writer(script, then=LEAVE))
        self.assertEqual((self.changed(result), result.objection), (["README"], ""))

    def test_the_agents_index_decides_which_ignored_files_are_tracked(self):
        self.project.commit({"lib/built": "1", "lib/kept": "1"})
        script = (
            "echo new | tee lib/:new > lib/junk; git add -f lib/:new; git rm -q --cached lib/built"
        )
        for first in (":", "git commit -q --allow-empty -m a"):
            agent = writer(f"{first}; {script}", then=emit("Note"))
            result = self.succeed(agent, {".gitignore": "lib/\n"})
            self.assertEqual(self.changed(result), ["lib/:new", "lib/built"])
            self.assertEqual(self.stored(result, "lib/:new"), "new")

    def test_a_worktree_in_the_checkout_is_side_work(self):
        script = """git worktree add -q trees/a -b a; git worktree add -q trees/clean
            echo one >> trees/a/README; git -C trees/a commit -qam a; echo two > trees/a/new"""
        for then in ({}, {"then": emit("Note")}):
            result = self.succeed(writer(f"{script}; touch x", **then))
            self.assertEqual(self.changed(result), ["x"])
            self.assertEqual([len(self.kept(result, it)) for it in ("one", "two")], [2, 1])
            self.assertIn(*self.kept(result, "two"), warnings(result))

    def test_amending_the_base_undoes_nothing(self):
        script = "touch x; git add x; git commit -q --amend -m mine"
        result = self.succeed(writer(script, then=LEAVE), {"feature": "new\n"})
        self.assertEqual((self.changed(result), result.objection), (["x"], ""))

    def test_an_unfinished_operation_is_sent_back_with_both_sides_kept(self):
        sides = """git switch -qc b; echo theirs > README; git commit -qam a; git switch -q work
            echo ours > README; git commit -qam b; echo later > g; git add g; git commit -qm c"""
        for operation in ("rebase", "merge"):
            result = self.succeed(writer(f"{sides}; git {operation} b >&2 || :", then=LEAVE))
            self.assertIn(f"in the middle of a git {operation}", result.objection)
            self.assertTrue(self.kept(result, "later") and self.kept(result, "theirs"))

    def test_a_stash_or_a_patch_that_conflicted_is_sent_back(self):
        other = "echo ours > README; git commit -qam b"
        pop = f"echo theirs > README; git stash -q; {other}; git stash pop >&2 || :"
        self.assertIn("conflict markers: README\n", self.succeed(writer(pop)).objection)
        self.assertEqual(self.succeed(writer(f"{pop}; echo both > README")).objection, "")
        self.assertEqual(self.succeed(writer("echo '<<<<<<< ours' > sample")).objection, "")
        patch = "echo 1 > README; git commit -qam a; git format-patch -1 --stdout > /tmp/p"
        am = writer(f"{patch}; {other}; git am /tmp/p >&2 || :", then=LEAVE)
        self.assertIn("in the middle of a git am", self.succeed(am).objection)

    def test_edits_in_a_submodule_are_kept_apart(self):
        library = self.enterContext(QuickProject())
        library.commit({"l": "old", ".gitignore": "*.o"})
        self.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "lib")
        self.assertEqual(warnings(self.succeed(writer("touch x lib/l.o"))), "")
        result = self.succeed(writer("echo edited > lib/l; touch x"))
        self.assertIn("inside the submodule lib", warnings(result))
        self.assertRegex(*self.kept(result, "edited"), "-submodule-1$")

    def test_paths_that_cannot_be_stored_cost_neither_the_rest_nor_the_next_job(self):
        name = "d" * 200
        deep = f"mkdir {name}; for n in $(seq 25); do mkdir up; mv {name} up; mv up {name}; done"
        for script, reason in (
            (deep, "too long for this system, under: ddd"),
            ("mkdir git~1; touch git~1/a; ln -s x .gitmodules", "store: .gitmodules, git~1/a\n"),
        ):
            result = self.succeed(writer(f"{script}; touch x", then=emit("Note")))
            self.assertEqual(self.changed(result), ["x"])
            self.assertIn(reason, result.objection)
        self.approve(check(deep))
        self.approve(check(f"test ! -e {name}"), start=self.base)

    def test_a_very_large_file_is_named(self):
        result = self.succeed(writer("truncate -s 51M dump; touch small", then=LEAVE))
        self.assertEqual(warnings(result), "The change adds very large files: dump (51 MiB).")
