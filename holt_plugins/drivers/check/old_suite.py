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

_WHAT = "the base's tests on the new code"
_FAIL_FAST = re.compile(r"\s(-[qv]*[xf][qvs]*|--exitfirst|--maxfail|--failfast|--bail)\b")
_STYLE_CHECKERS = r"flake8|ruff|pycodestyle|pydocstyle|pylint|mypy|black|eslint|prettier|rustfmt"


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
        if hosts := self._hosts():
            raw = self._suite.run(_WHAT, self._planted(self.tree, hosts))
            run = self._real_tests_of(raw)
            self._check_canaries(raw, run, hosts)
            if self._name in raw.output:  # or an approval's log would end with a failure
                self._suite.note(f"{self._name} is holt's own test, which is meant to fail")
            if self._only_adds_tests:
                return self._completed(run) if self.restored else self._result
        elif self.restored:
            run = self._suite.run(_WHAT, self.tree)
        else:
            return self._result
        return self._retried(run)

    def _retried(self, run: Run) -> Run:
        """Apply `retries`, unless the change's edits to the tests explain each failure."""
        edited = self._project.rewritten_tests
        sources = map(self._project.old_tests.find, run.broken - self._result.broken)
        if run.broken and all(it in edited for it in sources):
            return run
        return self._suite.retried(run, self.tree, self._suite.flaky)

    @functools.cached_property
    def _only_adds_tests(self) -> bool:
        """Whether the change's own run has run the base's tests already, word for word."""
        project = self._project
        if self.restored and self._suite.base.problem:
            return False  # an added line may be what turned a failing test green
        with_tests = {it.path for it in project.new_tests.all}
        return not project.rewritten_tests and all(
            path in with_tests
            and path not in project.changed_settings
            and self._change.only_adds_to(path, self.tree.replaced.get(path))
            for path in self.restored
        )

    def _completed(self, run: Run) -> Run:
        """A run in which what the canary upset or held up has ended as in the change's own run."""
        base, result = self._suite.base, self._result
        upset = run.broken & base.that(Status.PASSED) if self._is_touchy else set()
        held_up = base.tests.keys() - run.tests.keys()
        taken = {it: result.tests[it] for it in (*upset, *held_up) if it in result.tests}
        run = dataclasses.replace(run, tests={**run.tests, **taken})
        return self._retried(run) if run.broken else dataclasses.replace(run, problem="")

    @functools.cached_property
    def _is_touchy(self) -> bool:
        """Whether one more test, and a failing one, may upset or stop the rest of the command."""
        project = self._project
        stops_early = _FAIL_FAST.search(project.script)
        return bool(not project.is_one_step or stops_early or project.runs(_STYLE_CHECKERS))

    def _hosts(self) -> list[str]:
        """The files that get a canary. There are none if it could hide how other tests end."""
        project, base = self._project, self._suite.base
        if not base.tests:
            if any(base.problem or path in self._change.old for path in self.restored):
                return []
        elif not self._only_adds_tests and self._is_touchy:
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
        base, statuses = self._suite.base, self._statuses(raw) - {Status.SKIPPED}
        if raw.problem and statuses.issubset(BROKEN):
            self.is_guarded = bool(statuses)
        elif not statuses and run.tests and not missing_from(run, base.tests):
            return  # every test is accounted for: the command picks its tests, and not this one
        elif self._works_on_base(hosts):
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
            if self._is_blind(raw) and self._suite.base.problem:  # it fails with no canary too
                works = works and self._name in raw.output
            return Run(problem=raw.problem if works else "", was_stopped=raw.was_stopped)

        return bool(self._suite.remembered(f"canaries in {hosts}", control).problem)
