import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from holt.workspace.repository import Workspace
from tests.workspace import git_states

# Clean states in which the pure-Python check must be sure, and so start no process.
NEVER_ASKS_GIT = {
    *("plain", "touched_unchanged", "empty_directories", "fifo", "symlinks", "packed"),
    *("ignore_nested_overrides_negation", "ignore_negation_under_ignored_directory"),
    *("ignore_self_ignoring_directory", "ignore_directory_of_ignored_files", "ignore_bom_and_crlf"),
    *("global_excludes_file", "global_excludes_xdg", "info_exclude", "huge_node_modules"),
    *("submodule", "submodule_uninitialised", "inside_submodule", "linked_worktree"),
    *("detached_head", "unborn_branch", "shallow_clone"),
    *("mode_change_filemode_false", "non_utf8_tracked", "awkward_names"),
}


def indexes(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("index")}


class AgreesWithGit(unittest.TestCase):
    def check(self, name):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        try:
            with mock.patch.dict(os.environ, GIT_STATES_PACKAGES="20"):
                cwd = git_states.STATES[name](folder)
        except git_states.Unsupported as why:
            self.skipTest(f"this git cannot build the state: {why}")
        expected, before = git_states.oracle(folder, cwd), indexes(folder)
        self.enterContext(mock.patch.dict(os.environ, git_states.env_for(folder), clear=True))
        if name in NEVER_ASKS_GIT:
            self.enterContext(mock.patch("subprocess.Popen", side_effect=AssertionError("ran git")))
        found = sorted(
            (status, os.fsencode(path)) for status, path in Workspace.find(cwd).changes()
        )
        self.assertEqual(found, expected)
        self.assertEqual(indexes(folder), before)


assert set(git_states.STATES) >= NEVER_ASKS_GIT
for state in git_states.STATES:
    setattr(AgreesWithGit, f"test_{state}", lambda self, name=state: self.check(name))
