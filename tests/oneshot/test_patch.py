"""The snapshot that a run starts from, and the patch that it ends with."""

import os
import shutil
import unittest
from unittest import mock

from holt.api import Workspace
from holt.oneshot import patch, snapshot
from holt.oneshot.request import RunRequest
from holt.oneshot.run import run_once
from tests.oneshot.base import RunTest, contents


class PatchTest(RunTest):
    def test_the_patch_holds_every_kind_of_change(self):
        head = self.project.commit({"gone": "x\n", "tool": "x\n", ".gitignore": "*.log\n"})
        manifest = self.run_script(
            """
            echo committed > 'é one'; git add -A; git commit -qm mine
            printf '\\0\\1\\377' > blob; printf 'a\\r\\n\\351 ' > latin; rm gone; chmod +x tool
            ln -s README link; touch empty ignored.log; echo lies > /holon/output/diff.patch
            """
        )
        self.assertEqual((manifest["base"]["commit"], manifest["changed_files"]), (head, 7))
        self.assertEqual(self.project.git("status", "--porcelain"), "")
        self.apply_as_advised()
        files = contents(self.root)
        self.assertEqual(files["é one"], b"committed\n")
        self.assertEqual((files["blob"], files["latin"]), (b"\0\1\xff", b"a\r\n\xe9 "))
        self.assertEqual((files["empty"], os.readlink(self.root / "link")), (b"", "README"))
        self.assertTrue(os.access(self.root / "tool", os.X_OK))
        self.assertFalse({"gone", "ignored.log"} & set(files))

    def test_no_change_is_an_empty_patch_and_says_so(self):
        self.assertEqual(self.run_script("true")["changed_files"], 0)
        self.assertEqual(self.output("diff.patch"), "")
        self.assertIn("changed no file", self.stderr)

    def test_a_patch_that_would_not_apply_fails_the_run(self):
        without_binaries = [
            word for word in patch._FULL_PATCH if word[2:] not in ("binary", "full-index")
        ]
        with mock.patch.object(patch, "_FULL_PATCH", without_binaries):
            manifest = self.run_script("printf '\\0' > blob", status=1)
        self.assertIn("does not apply", manifest["error"])

    def test_uncommitted_work_is_included_and_the_repository_untouched(self):
        self.project.commit({"old": "x\n", ".gitignore": ".env\n"})
        self.project.write({"staged": "s\n", ".env": "private"})
        self.git("add", "staged")
        self.project.write({"README": "edited\n", "untracked": "u\n"})
        (self.root / "old").unlink()
        before = contents(self.root)
        manifest = self.run_script(
            "test ! -e old; test ! -e .env; git fsck; cat staged untracked >> README",
            *("--out", self.scratch / "out"),
        )
        self.assertEqual(contents(self.root), before)
        self.assertTrue(manifest["base"]["uncommitted_changes"])
        self.assertIn("Including your uncommitted changes", self.stderr)
        self.apply_as_advised()
        self.assertEqual((self.root / "README").read_text(), "edited\ns\nu\n")

    def test_neither_kind_of_snapshot_runs_the_users_hooks(self):
        (hook := self.root / ".git/hooks/post-index-change").parent.mkdir(exist_ok=True)
        hook.write_text(f"#!/bin/sh\ntouch {self.scratch}/hooked\n")
        hook.chmod(0o755)
        self.project.write({"README": "edited\n"})
        self.run_script("grep edited README")
        with self.project.entered():
            commit = Workspace(self.root)._snapshot("refs/holt/test")
        self.assertEqual(self.git("show", f"{commit}:README"), "edited")
        self.assertFalse((self.scratch / "hooked").exists())

    def test_a_repository_with_no_commit(self):
        self.git("update-ref", "-d", "HEAD")
        self.assertEqual(self.run_script("echo more >> README")["base"]["commit"], "")
        self.apply_as_advised()
        self.assertEqual((self.root / "README").read_text(), "hello\nmore\n")

    def test_a_named_commit_replaces_the_working_tree(self):
        self.project.commit({"later": "x"})
        self.project.write({"dirty": "x"})
        agent = str(self.bundle("ls > /holon/output/summary.md"))
        with self.project.entered():
            result = run_once(
                self.root,
                RunRequest(goal="x", agent=agent, commit=self.head),
                lambda _: None,
                lambda _: None,
            )
        self.assertEqual((result.base, self.output("summary.md")), (self.head, "README\n"))

    def test_a_plain_folder_with_a_repository_inside(self):
        folder = self.saved("plain/dos.txt", b"a\r\n").parent
        for name, text in {
            ".gitignore": "*.key",
            ".gitattributes": "* text=auto",
            "a.key": "",
        }.items():
            self.saved(f"plain/{name}", text)
        shutil.copytree(self.root, folder / "inner")
        before = contents(folder)
        self.run_script(
            "test ! -e a.key; cat inner/README >> dos.txt; echo x > inner/new", cwd=folder
        )
        after = {path: data for path, data in contents(folder).items() if "holt-output" not in path}
        self.assertEqual(after, before)
        self.assertIn("not a Git repository", self.stderr)
        self.apply_as_advised(folder)
        self.assertEqual((folder / "dos.txt").read_bytes(), b"a\r\nhello\n")
        self.assertTrue((folder / "inner/new").exists())

    def test_a_subfolder_is_the_whole_workspace_only_when_named(self):
        self.project.commit({"sub/a": "a\n", ".gitignore": ".env\n", "sub/.env": "private"})
        self.run_script("test -e sub/a", cwd=self.root / "sub")
        self.run_script("test ! -e README; test ! -e .env; echo b >> a", "-w", "sub")
        self.assertEqual(self.manifest()["base"]["directory"], "sub")
        self.apply_as_advised()
        self.assertEqual((self.root / "sub/a").read_text(), "a\nb\n")

    def test_home_and_huge_folders_are_refused(self):
        flags = ("run", "-g", "x", "--agent", "mock", "-w")
        self.fails("this folder is not a project", *flags, self.env["HOME"])
        self.assertFalse(self.out.exists())
        with mock.patch.object(snapshot, "MAX_PLAIN_BYTES", 3):
            self.fails("the workspace is too large", *flags, self.saved("big/a", "1234").parent)

    @unittest.skipUnless(shutil.which("git-lfs"), "git-lfs is not installed")
    def test_large_files_travel_in_the_patch(self):
        self.git("lfs", "install", "--local")
        self.git("lfs", "track", "*.bin")
        self.project.commit({"old.bin": b"\0old"})
        self.project.write({"dirty.bin": b"\0dirty"})
        before = contents(self.root / ".git")
        self.run_script("cat dirty.bin >> old.bin; cp old.bin new.bin")
        self.assertEqual(contents(self.root / ".git"), before)
        self.apply_as_advised()
        for name in ("old.bin", "new.bin"):
            self.assertEqual((self.root / name).read_bytes(), b"\0old\0dirty")

    def test_the_snapshot_base_is_used_and_left_empty(self):
        self.env["HOLON_SNAPSHOT_BASE"] = str(base := self.scratch / "elsewhere")
        self.run_script('pwd > "$HOLT_OUTPUT_DIR/summary.md"', "--sandbox", "none")
        self.assertTrue(self.output("summary.md").startswith(f"{base}/"))
        self.assertEqual(os.listdir(base), [])
        self.env["HOLT_SNAPSHOT_BASE"] = str(self.root / "tmp")
        self.fails("the snapshot would be inside", "run", "-g", "x", "--agent", "mock")
