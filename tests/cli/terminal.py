"""Runs holt in a real pseudo-terminal."""

import io

import pexpect

from tests.support import HOLT, HoltTest

TEAM_OF_ONE = {"Idle": {"command": ["true"], "bidding_strategy": "ignore"}}


class TerminalTest(HoltTest):
    def terminal(self, *args, columns=120, program=HOLT, **env):
        """`logfile_read` holds all that it has printed so far."""
        plain = {
            name: text for name, text in self.env.items() if name not in ("NO_COLOR", "COLUMNS")
        }
        child = pexpect.spawn(
            program[0],
            [*program[1:], *args],
            cwd=self.root,
            env={**plain, "TERM": "xterm", "INPUTRC": "/dev/null", "LC_ALL": "C.UTF-8", **env},
            dimensions=(50, columns),
            encoding="utf-8",
            timeout=60,
        )
        child.delaybeforesend = None
        child.logfile_read = io.StringIO()
        self.addCleanup(child.close, force=True)
        return child

    def finish(self, child, status=0):
        child.expect(pexpect.EOF)
        self.assertEqual(child.wait(), status, child.logfile_read.getvalue())
        return child.logfile_read.getvalue().replace("\r\n", "\n")

    def screen(self, *args, **options):
        return self.finish(self.terminal(*args, **options))
