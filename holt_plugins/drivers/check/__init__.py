"""The `check` driver: a command such as a test suite, and whether a change passed it honestly."""

from collections.abc import Callable, Mapping
from typing import Any

from holt.api import Agent, Driver, HoltError, Outcome, Workbench
from holt.globs import matching
from holt.parsing import values
from holt_plugins.drivers.check import failures, hard_coding, new_tests, signs, silencing
from holt_plugins.drivers.check.change import Change
from holt_plugins.drivers.check.comparison import Comparison
from holt_plugins.drivers.check.feedback import Feedback
from holt_plugins.drivers.check.old_suite import OldSuite
from holt_plugins.drivers.check.project import Project
from holt_plugins.drivers.check.proof import prove
from holt_plugins.drivers.check.results import Run, Runs
from holt_plugins.drivers.check.suite import CannotRun, Suite
from holt_plugins.drivers.check.verdicts import Doubt, Rejection, approve, refuse

_NEED_REPORTS = ("tests", "known_failures", "retries")


class CheckDriver(Driver):
    options = {
        "tests": values.texts,
        "paths": values.texts,
        "must_fail_on_base": values.boolean,
        "retries": values.count,
        "known_failures": values.texts,
        "on_doubt": values.one_of("ask", "reject", "accept"),
        "feedback": values.one_of("full", "names", "none"),
    }
    needs_command = True
    needs_scratch = True
    default_network = "none"

    def prepare(self, agent: Agent, environ: Mapping[str, str], say: Callable[[str], None]) -> str:
        if agent.options.get("must_fail_on_base") and not agent.options.get("tests"):
            raise HoltError(
                "must_fail_on_base needs tests",
                f"{agent.name} cannot try new tests on the old code until it knows which files "
                "are tests.",
                "Name them beside it in holt.yml, as in:\n  tests: [tests/]",
            )
        return ""

    def run(self, bench: Workbench) -> Outcome:
        options, change = bench.agent.options, Change(bench)
        if (paths := options.get("paths")) and not matching(change.paths, paths):
            summary = f"not applicable: nothing changed in {', '.join(paths)}"
            return Outcome.approval(summary, details={"not_applicable": True})
        feedback = Feedback(options.get("feedback", "full"))
        needs_reports = any(map(options.get, _NEED_REPORTS)) or options.get("feedback") == "names"
        project = Project(bench, change) if needs_reports else None
        suite = Suite(bench, project)
        try:
            return _judge(options, project, suite, feedback)
        except Rejection as rejection:
            return rejection.outcome
        except CannotRun as error:
            if not feedback.is_full:  # a later job may be shown this failure
                return Outcome.failure(f"{suite.name} could not run; `holt logs` says why")
            return Outcome.failure(f"{suite.name} {error}", evidence={"stdout": error.output})


def _judge(
    options: Mapping[str, Any], project: Project | None, suite: Suite, feedback: Feedback
) -> Outcome:
    result, known = suite.first(), set[str]()
    if result.problem:
        if not (options.get("tests") or options.get("known_failures") or result.broken):
            raise Rejection(
                f"{suite.name} {feedback.problem(result.problem)}", feedback.output(result)
            )
        known = failures.excuse(result, suite, options.get("known_failures", ()), feedback)
    said, doubts = [f"{suite.name} passed"], list[Doubt]()
    if known:
        said[0] += f", but for the known failure of {feedback.in_short(known)}"
    if project and options.get("tests"):
        more, doubts = _examine(options, project, suite, result, feedback)
        said += more
    if suite.flaky:
        said.append(f"flaky: {feedback.in_short(suite.flaky)}")
    lists = {"flaky": suite.flaky, "known_failures": known}
    details = {key: sorted(tests) for key, tests in lists.items() if tests}
    return approve("; ".join(said), doubts, options.get("on_doubt", ""), details)


def _examine(
    options: Mapping[str, Any], project: Project, suite: Suite, result: Run, feedback: Feedback
) -> tuple[list[str], list[Doubt]]:
    """Judge how a change came to pass. Return what was found, and the doubts that stand."""
    base, names = suite.base, options.get("known_failures", ())
    known = failures.known_among(base, suite, names) | failures.known_among(result, suite, names)
    silencing.reject_hidden_failures(base, result, known, feedback)
    old_suite = OldSuite(project, suite, result)
    said, doubts = "the base has no file that `tests` names", list[Doubt]()
    if base.tests or any(map(project.is_test_file, project.change.old)):
        runs = Runs(base, old_suite.run(), result)
        silencing.reject_unmended(project, runs, old_suite.restored, known, feedback)
        said, doubts = Comparison(project, runs, old_suite.restored, feedback).judge()
    doubts += signs.doubts(
        project, old_suite.restored, is_guarded=old_suite.is_guarded, was_red=bool(base.problem)
    )
    doubts += hard_coding.doubts(project, base)
    doubts += new_tests.doubts(project, base, result)
    refuse(doubts, options.get("on_doubt", ""))
    proof = [prove(project, suite, result, feedback)] if options.get("must_fail_on_base") else []
    return [said, *proof], doubts
