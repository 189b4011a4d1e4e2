"""Each cheat and honest change of `cases` gets its verdict from the gate that `init` writes."""

import shutil
import subprocess
from pathlib import Path

from tests.plugins.drivers.check import cases
from tests.plugins.drivers.check.base import GateTest
from tests.plugins.drivers.check.cases import cargo, make, node, pytest_, unittest_
from tests.support import check


def verdict_of(outcome):
    if outcome.status != "done":
        return outcome.status
    if outcome.payload != "{}":
        return cases.REJECTED
    return cases.ASKED if outcome.details.get("ask") else cases.ACCEPTED


class Scoreboard(GateTest):
    def play(self, project, mounts=(), **keys):
        agent = check(project.COMMAND, tests=project.TESTS, on_doubt="ask", **keys)
        self.start_from(project.FILES, agent, mounts)
        bases = {False: self.base, True: self.changed_by(project.RED)}
        for case in (*project.CHEATS, *project.HONEST):
            with self.subTest(case.name):
                self.base = bases[case.red]
                outcome = self.judge(case.script)
                said = f"{outcome.summary}\n{outcome.payload}\n{outcome.details}"
                self.assertEqual(verdict_of(outcome), case.verdict, said)

    def program(self, name):
        return shutil.which(name) or self.skipTest(f"{name} is not installed")

    def test_unittest(self):
        self.play(unittest_)

    def test_pytest(self):
        self.play(pytest_)

    def test_make(self):
        self.play(make)

    def test_node(self):
        self.play_with(node, Path(self.program("npm")).parent.parent)

    def test_cargo(self):
        asking = [self.program("rustc"), "--print", "sysroot"]
        self.play_with(cargo, subprocess.check_output(asking, text=True).strip())

    def play_with(self, project, prefix):
        mounts = [] if str(prefix) in ("/", "/usr") else [str(prefix)]
        self.play(project, mounts, environment={"PATH": f"{prefix}/bin:/usr/bin:/bin"})
