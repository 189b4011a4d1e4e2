"""The merge queue's view of a branch, when a git is killed under it."""

import shutil

from holt.workspace import branches
from holt.workspace.repository import Workspace
from tests.support import HoltTest


class KilledGit(HoltTest):
    def test_each_step_gives_its_true_answer(self):
        old, new = self.project.commit(), self.project.commit()
        self.git("branch", "target", old)
        (folder := self.scratch / "bin").mkdir()
        # Every other git does its work unheard, and then dies.
        real, mark = shutil.which("git"), folder / "mark"
        (folder / "git").write_text(
            f'#!/bin/sh\nif rm {mark} 2>/dev/null; then exec {real} "$@"; fi\n'
            f'touch {mark}; {real} "$@" >/dev/null; kill -9 $$\n'
        )
        (folder / "git").chmod(0o755)
        git = Workspace(self.root)._git.with_env(PATH=f"{folder}:{self.env['PATH']}")
        self.assertEqual(branches.tip_of(git, "target"), old)
        self.assertEqual(branches.checked_out_at(git, "main"), self.root)
        self.assertTrue(branches.move(git, "target", old, new))
        self.assertFalse(branches.move(git, "target", old, old))
