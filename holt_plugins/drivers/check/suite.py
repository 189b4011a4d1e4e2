"""Runs a check's command once, and reads what it reported."""

import shlex
from dataclasses import dataclass

from holt.api import Outcome, Workbench
from holt.text import tail
from holt_plugins.drivers.check import junit

_FEEDBACK_BYTES = 8000
_OUTPUT_LIMIT = 256 * 1024 * 1024


class Verdict(Exception):
    """Ends a check early, with this outcome."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.summary)
        self.outcome = outcome


@dataclass(frozen=True)
class Run:
    """One run of a suite.

    `problem` is empty if the command passed. `tests` is empty if it wrote no JUnit XML.
    """

    problem: str
    output: str
    tests: dict[str, junit.Status]

    def that(self, *statuses: junit.Status) -> set[str]:
        return {test for test, status in self.tests.items() if status in statuses}


class Suite:
    def __init__(self, bench: Workbench, *, read_reports: bool) -> None:
        command = bench.agent.command
        shown = command[2] if len(command) == 3 and command[0] == "sh" else shlex.join(command)
        self.name = f"`{shown}`"
        self._bench = bench
        self._folders = [bench.checkout_dir, bench.output_dir] if read_reports else []
        self._env = {}
        if read_reports and "PYTEST_ADDOPTS" not in bench.agent.environment:
            report = shlex.quote(f"{bench.output_path}/junit.xml")
            self._env["PYTEST_ADDOPTS"] = f"--junitxml={report}"

    def run(self) -> Run:
        bench = self._bench
        # A report that was committed, or left by an earlier run, proves nothing.
        stale = junit.xml_files(self._folders)
        done = bench.execute(bench.agent.command, env=self._env, output_limit=_OUTPUT_LIMIT)
        output = tail(done.output, _FEEDBACK_BYTES)
        if done.problem and (done.hint or done.stopped == "cancelled"):
            # No rework could mend this, so it is a failure rather than feedback.
            reason = f"{self.name} {done.problem}"
            raise Verdict(Outcome.failure(reason, evidence={"stdout": output}))
        written = sorted(path for path, _ in junit.xml_files(self._folders) - stale)
        return Run(done.problem, output, junit.read(written, bench.progress))
