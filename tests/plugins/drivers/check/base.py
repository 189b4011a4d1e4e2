"""Runs a real check job on changes that shell scripts make."""

import subprocess
import sys

from tests.jobs.base import JobTest
from tests.support import check

MOUNTS = [sys.prefix, sys.base_prefix]
PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider"
UNITTEST = f"{sys.executable} -S -m unittest"

# `double` is wrong, and no test knows yet.
PROJECT = {
    "calc.py": "def add(a, b):\n    return a + b\n\ndef double(a):\n    return a * a\n",
    "tests/__init__.py": "",
    "tests/test_calc.py": (
        "import unittest\nimport calc\n\nclass Calc(unittest.TestCase):\n"
        "    def test_add(self): assert calc.add(2, 3) == 5\n"
        "    def test_double(self): assert calc.double(2) == 4\n"
    ),
}
FIX = "sed -i 's/a \\* a/a * 2/' calc.py"
BREAK = "sed -i 's/a + b/a - b/' calc.py"
WEAKEN = "sed -i 's/== 5/!= 0/' tests/test_calc.py"


def gate(command=PYTEST, **keys):
    environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return check(command, **{"tests": ["tests/"], "environment": environment, **keys})


class GateTest(JobTest):
    def start_from(self, files, agent, mounts=(), **top):
        """Commit the base, with `agent` as its gate."""
        self.base = self.team({"Agent": agent}, files, mounts=[*MOUNTS, *mounts], **top)

    def changed_by(self, script):
        """The commit that a script makes on the base."""
        self.git("checkout", "-qf", "--detach", self.base)
        subprocess.run(["bash", "-ec", script], cwd=self.root, env=self.env, check=True)
        self.git("add", "-A")
        self.git("commit", "-qm", "work")
        return self.git("rev-parse", "HEAD")

    def judge(self, script):
        commit = self.changed_by(script)
        self.git("checkout", "-qf", "--detach", self.base)
        self.runner().store.import_commit(commit)
        return self.run_again(commit).outcome

    def verdict(self, script, agent, files=PROJECT):
        self.start_from(files, agent)
        return self.judge(script)

    def assert_rejected(self, outcome, summary, *feedback):
        self.assertEqual((outcome.status, outcome.summary), ("done", summary), self.log.read_text())
        for text in feedback:
            self.assertIn(text, outcome.payload)

    def assert_approved(self, outcome, finding):
        self.assertEqual(outcome.payload, "{}", self.log.read_text())
        self.assertIn(finding, outcome.summary)
