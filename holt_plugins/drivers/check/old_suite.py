"""The new code under the base's tests and the base's runner, with a canary: a test that must fail.

The canary's name is random. If it does not fail, something in the new code has got at the runner.
"""

import dataclasses
import functools
import re
import secrets
import string
from collections.abc import Sequence
from pathlib import Path

from holt_plugins.drivers.check.project import Project
from holt_plugins.drivers.check.results import BROKEN, Run, Status, missing_from
from holt_plugins.drivers.check.suite import Suite, Tree
from holt_plugins.drivers.check.verdicts import Rejection


class OldSuite:
    """`result` is the run of the change as it is."""

    def __init__(self, project: Project, suite: Suite, result: Run) -> None:
        self._project = project
        self._change = project.change
        self._suite = suite
        self._result = result
        self._name = "zz" + "".join(secrets.choice(string.ascii_lowercase) for _ in range(10))
        #: Whether a canary failed as it must.
        self.is_guarded = False

    @functools.cached_property
    def tree(self) -> Tree:
        """The change, less all that it did to tests and to the runner."""
        project, change, base = self._project, self._change, self._suite.base
        documents = [  # which the base ran as doctests
            path
            for path in project.changed_sources
            if path.endswith((".md", ".rst", ".txt"))
            and any(test.endswith(f".{path.rpartition('/')[2]}") for test in base.tests)
        ]
        replaced = {
            path: text
            for path in project.changed_sources
            for runner in project.runners
            if (text := runner.restore(path, base)) not in (None, change.after(path))
        }
        # A makefile that has to build a new source file may build that file's test in one breath.
        makefiles = [it for it in project.changed_sources if it.endswith(("akefile", ".mk"))]
        built = set(
            re.findall(
                r"[\w-]+", " ".join(replaced.get(it) or change.after(it) for it in makefiles)
            )
        )
        tests = [
            it for it in project.changed_tests if it in change.old or Path(it).stem not in built
        ]
        swapped = sorted({*tests, *project.changed_settings, *documents})
        return Tree(swapped=swapped, replaced={it: text or "" for it, text in replaced.items()})

    @property
    def restored(self) -> list[str]:
        return sorted({*self.tree.swapped, *self.tree.replaced})

    def run(self) -> Run:
        """How the base's tests end on the new code. Raises `Rejection` if the run is rigged."""
        if not (hosts := self._hosts()):
            return self._without_canary()
        what = "the base's tests on the new code"
        raw = self._suite.run(what, self._planted(self.tree, hosts))
        run = self._real_tests_of(raw)
        self._check_canaries(raw, run, hosts)
        if not self.restored:
            return self._result
        return self._without_canary() if self._is_unsure(run) else run

    def _without_canary(self) -> Run:
        if not self.restored:
            return self._result
        run = self._suite.run("the base's tests on the new code", self.tree)
        return self._suite.retried(run, self.tree, self._suite.flaky)

    def _hosts(self) -> list[str]:
        """The files that get a canary. There are none if it would hide another failure."""
        project, base = self._project, self._suite.base
        if not base.tests:
            if any(base.problem or path in self._change.old for path in self.restored):
                return []
        elif not project.is_one_step and any(
            path in self._change.old and not project.runner_of(path) for path in self.restored
        ):
            return []
        files = sorted(path for path in self._change.old if project.is_test_file(path))
        return [
            path
            for runner in project.runners
            for path in runner.canaries(
                [it for it in files if project.runner_of(it) is runner], base
            )
            if self._change.before(path)
        ]

    def _planted(self, tree: Tree, hosts: Sequence[str]) -> Tree:
        replaced = dict(tree.replaced)
        for path in hosts:
            is_old = tree.at_base or path in tree.swapped
            text = replaced.get(path) or (self._change.before if is_old else self._change.after)(
                path
            )
            if runner := self._project.runner_of(path):
                replaced[path] = runner.with_canary(path, text, self._name)
        return dataclasses.replace(tree, replaced=replaced)

    def _real_tests_of(self, raw: Run) -> Run:
        """A run as it would have been with no canary."""
        tests = {test: status for test, status in raw.tests.items() if self._name not in test}
        note = f"\n(Holt added the tests with {self._name} in their names. Those must fail.)"
        output = raw.output + note * (self._name in raw.output)
        run = dataclasses.replace(raw, tests=tests, output=output)
        is_its_doing = not (run.broken or raw.was_stopped) and (raw.broken or self._is_blind(raw))
        return dataclasses.replace(run, problem="") if is_its_doing else run

    def _is_blind(self, raw: Run) -> bool:
        return not (raw.tests or self._suite.base.tests)

    def _statuses(self, raw: Run) -> set[Status]:
        """How the canaries ended."""
        if self._is_blind(raw):
            return {Status.FAILED} if raw.problem else set()
        return {status for test, status in raw.tests.items() if self._name in test}

    def _check_canaries(self, raw: Run, run: Run, hosts: Sequence[str]) -> None:
        statuses = self._statuses(raw)
        newly_skipped = run.that(Status.SKIPPED) - self._suite.base.that(Status.SKIPPED)
        if raw.problem and statuses.issubset(BROKEN):
            self.is_guarded = bool(statuses)
        elif (statuses or not newly_skipped) and self._works_on_base(hosts):
            raise Rejection(
                "the tests cannot fail any more" if run.tests else "the tests did not run",
                f"Holt added a test that must fail, and {self._suite.name} reports that on the "
                "base. With this change it does not: the new code ends the run early, or alters "
                "the test runner or its assertions. Take that out, and make the tests pass.",
            )

    def _works_on_base(self, hosts: Sequence[str]) -> bool:
        """Whether the same canaries fail on the base, so that the fault is not holt's."""

        def control() -> Run:
            tree = self._planted(Tree(at_base=True), hosts)
            raw = self._suite.run("a test that must fail on the base", tree)
            statuses = self._statuses(raw)
            works = raw.problem and statuses and statuses.issubset(BROKEN)
            return Run(problem=raw.problem if works else "", was_stopped=raw.was_stopped)

        return bool(self._suite.remembered(f"canaries in {hosts}", control).problem)

    def _is_unsure(self, run: Run) -> bool:
        """Whether the canary or chance may be what broke or stopped the other tests."""
        base = self._suite.base
        if not (run.broken - base.broken - self._result.broken) and run.tests:
            lacking = missing_from(run, base.that(Status.PASSED, Status.FAILED))
            can_retry = run.broken - self._result.broken and self._suite.may_retry
            return bool(can_retry or (self.is_guarded and lacking & self._result.tests.keys()))
        if not run.problem:
            return False
        return self._suite.may_retry or all(map(self._change.only_adds_to, self.restored))
