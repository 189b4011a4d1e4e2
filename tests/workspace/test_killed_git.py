"""A git that is killed runs again, although each kill leaves a lock that costs another run."""

import shutil

from holt.git.command import Git, GitError
from tests.support import HoltTest

# Dies holding the index's lock, as long as a file says so.
DOOMED = """#!/bin/sh
if [ ! -e "$GIT_INDEX_FILE.lock" ] && [ -s "$KILLS" ]; then
    sed -i 1d "$KILLS"; touch -d '1 minute ago' "$GIT_INDEX_FILE.lock"; kill -9 $$
fi
exec {git} "$@"
"""


class Killed(HoltTest):
    def write_tree(self, kills):
        self.project.commit({"a": "1"})
        self.enterContext(self.project.entered())
        (home := self.scratch / "state").mkdir(exist_ok=True)
        shutil.copy(self.root / ".git/index", home / "index")
        (home / "kills").write_text("\n" * kills)
        (home / "git").write_text(DOOMED.format(git=shutil.which("git")))
        (home / "git").chmod(0o755)
        path = f"{home}:{self.env['PATH']}"
        git = Git(self.root, self.env).with_env(GIT_INDEX_FILE=home / "index", KILLS=home / "kills")
        return git.with_env(PATH=path)("write-tree")

    def test_it_outlasts_three_kills(self):
        self.assertEqual(self.write_tree(kills=3), self.git("rev-parse", "HEAD^{tree}"))

    def test_after_more_the_error_names_the_signal(self):
        with self.assertRaises(GitError) as raised:
            self.write_tree(kills=4)
        self.assertEqual(raised.exception.explanation, "It was ended by signal 9.")
