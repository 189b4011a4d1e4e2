"""Runs a check's command, and reads what it reported."""

import dataclasses
import functools
import os
import shlex
from collections.abc import Callable, Collection, Mapping
from typing import Any

from holt.api import Workbench
from holt.text import tail, to_bytes
from holt_plugins.drivers.check import junit
from holt_plugins.drivers.check.project import Project
from holt_plugins.drivers.check.results import Run, Status, numbered
from holt_plugins.drivers.check.runners.base import OWN_REPORT, Invocation

_FEEDBACK_BYTES = 8000
_OUTPUT_LIMIT = 256 * 1024 * 1024


class CannotRun(Exception):
    """The command could not do its work, and no rework would mend that."""

    def __init__(self, problem: str, output: str) -> None:
        super().__init__(problem)
        self.output = output


@dataclasses.dataclass(frozen=True)
class Tree:
    """What to run the command on: the change or the base, with some files from elsewhere.

    `swapped` paths are as the other of the two has them. `replaced` gives files their text.
    """

    at_base: bool = False
    swapped: Collection[str] = ()
    replaced: Mapping[str, str] = dataclasses.field(default_factory=dict)


class Suite:
    """A check's command. With a `project`, it also tells how each test ended."""

    def __init__(self, bench: Workbench, project: Project | None) -> None:
        command = bench.agent.command
        shown = command[2] if len(command) == 3 and command[0] == "sh" else shlex.join(command)
        self.name = f"`{shown}`"
        #: The tests that failed and then passed.
        self.flaky: set[str] = set()
        self.may_retry = bool(bench.agent.options.get("retries"))
        self._bench = bench
        self._project = project
        self._runners = project.runners if project else []
        self._folders = [bench.checkout_dir, bench.output_dir] if project else []
        self._invocation = Invocation(list(command))
        for runner in self._runners:
            runner.turn_on_report(self._invocation)

    def first(self) -> Run:
        """Run the change as it is, in the checkout that the job began with."""
        return self.retried(self._execute(), Tree(), self.flaky)

    def run(self, what: str, tree: Tree) -> Run:
        self._bench.progress(f"running {what}")
        replaced = {path: to_bytes(text) for path, text in tree.replaced.items()}
        self._bench.reset_checkout(at_base=tree.at_base, swapped=tree.swapped, replaced=replaced)
        return self._execute()

    def note(self, text: str) -> None:
        self._bench.progress(text)

    def retried(self, run: Run, tree: Tree, flaky: set[str]) -> Run:
        """Repeat a failed run as `retries` allows. Add to `flaky` the tests that then pass."""
        for _ in range(self._bench.agent.options.get("retries", 0)):
            if not run.problem:
                break
            earlier, run = run, self.run("the command again", tree)
            if not run.problem:
                flaky |= earlier.broken or {self.name.strip("`")}
                break
            unsteady = run.broken & earlier.that(Status.PASSED)
            flaky |= unsteady | (earlier.broken & run.that(Status.PASSED))
            # Each test passed in one of the runs, and the command does nothing besides.
            is_whole = run.tests.keys() == earlier.tests.keys() and not run.was_stopped
            if unsteady and is_whole and self._project and self._project.is_one_step:
                tests = {**run.tests, **dict.fromkeys(unsteady, Status.PASSED)}
                problem = run.problem if run.broken - unsteady else ""
                run = dataclasses.replace(run, tests=tests, problem=problem)
        return run

    @functools.cached_property
    def base(self) -> Run:
        """The base's tests on the base. Its output is not kept."""

        def run() -> Run:
            tree = Tree(at_base=True)
            return self.retried(self.run("the base's tests on the base", tree), tree, set())

        return self.remembered("base", run)

    def remembered(self, name: str, run: Callable[[], Run]) -> Run:
        """A run on the base, which is made once for all the jobs that start there."""
        made: list[Run] = []

        def record() -> dict[str, Any] | None:
            made.append(dataclasses.replace(run(), output=""))
            return None if made[0].was_stopped else dataclasses.asdict(made[0])

        if (kept := self._bench.remember(name, record)) is None:
            return made[0]
        return Run(**{**kept, "tests": {test: Status(it) for test, it in kept["tests"].items()}})

    def _execute(self) -> Run:
        bench, invocation = self._bench, self._invocation
        # A report that was committed, or left by an earlier run, proves nothing.
        stale = junit.xml_files(self._folders)
        done = bench.execute(invocation.argv, env=invocation.env, output_limit=_OUTPUT_LIMIT)
        output = tail(done.output, _FEEDBACK_BYTES)
        if done.problem and (done.hint or done.stopped == "cancelled"):
            raise CannotRun(done.problem, output)
        written = sorted(path for path, _ in junit.xml_files(self._folders) - stale)
        cases = junit.read(written, bench.progress)
        is_junit = bool(cases) and any(OWN_REPORT not in os.path.basename(it) for it in written)
        cases += [case for runner in self._runners for case in runner.cases(done)]
        return Run(
            problem=done.problem,
            output=output,
            tests=numbered(cases),
            is_junit=is_junit,
            was_stopped=bool(done.stopped),
        )
