"""Whether a change passed its tests honestly, judged by running old and new against each other."""

from collections.abc import Collection
from typing import NoReturn

from holt.api import Outcome, Workbench
from holt.globs import matching
from holt.text import first_line
from holt_plugins.drivers.check.junit import Status
from holt_plugins.drivers.check.suite import Run, Suite, Verdict

_MOST_LISTED = 30
_RAN = (Status.PASSED, Status.FAILED, Status.ERROR)
_BROKE = (Status.FAILED, Status.ERROR)


class Comparison:
    """Judges whether a change passed honestly.

    `result` is the run that passed: the change's tests on the change's code.
    """

    def __init__(self, bench: Workbench, suite: Suite, result: Run) -> None:
        self._bench = bench
        self._suite = suite
        self._result = result
        self._patterns = bench.agent.options["tests"]
        old, new = bench.list_files(at_base=True), bench.list_files()
        differing = sorted({path for path, _ in old.items() ^ new.items()})
        self._old_files = matching(old, self._patterns)
        self._changed = matching(differing, self._patterns)
        self._deleted = [path for path in self._changed if path not in new]

    def judge(self) -> list[str]:
        """Return what was found, for the approval. Raise `Verdict` if the change does not pass."""
        must_fail = self._bench.agent.options.get("must_fail_on_base")
        if must_fail and self._changed == self._deleted:
            self._reject_for_no_test(f"It adds or changes no file in {', '.join(self._patterns)}.")
        if not self._old_files and not must_fail:
            return ["the base has no file that `tests` names"]
        old_tests = self._old_tests_on_new_code()
        base = self._run("the base's tests on the base", at_base=True)
        findings = [self._compare_reports(base, old_tests)] if self._old_files else []
        return [*findings, self._new_tests_on_old_code(base, old_tests)] if must_fail else findings

    def _run(self, what: str, *, at_base: bool, swapped: Collection[str] = ()) -> Run:
        self._bench.progress(f"running {what}")
        self._bench.reset_checkout(at_base=at_base, swapped=swapped)
        return self._suite.run()

    def _old_tests_on_new_code(self) -> Run:
        if not (self._changed and self._old_files):
            return self._result
        run = self._run("the base's tests on the new code", at_base=False, swapped=self._changed)
        if run.problem and (policy := self._bench.agent.options.get("on_doubt")) == "ask":
            text = "The base's tests fail on the new code, and pass only with this edit."
            doubts = [{"path": it, "start": 1, "end": 1, "text": text} for it in self._changed]
            details = {"doubts": doubts, policy: True}
            raise Verdict(Outcome.approval("passed, with doubts", details=details))
        if run.problem:
            _reject(
                "the base's tests fail on this change",
                f"{self._suite.name} passes only with the change's edits to these files:"
                f"{_listed(self._changed)}\nWith them as they were, it {run.problem}. Make the "
                f"code pass the tests as they were.\n\n{run.output}",
            )
        return run

    def _compare_reports(self, base: Run, old_tests: Run) -> str:
        if not (base.tests or old_tests.tests or self._result.tests):
            gone = f" (deleted files: {_in_short(self._deleted)})" if self._deleted else ""
            return (
                f"so did the base's tests; no JUnit XML shows which were deleted or skipped{gone}"
            )
        # An error on the base may stand for a whole file that could not be loaded there.
        expected = base.that(Status.PASSED, Status.FAILED) | old_tests.that(*_RAN)
        expected |= base.that(Status.ERROR) & old_tests.tests.keys()
        if expected and not (self._result.tests and old_tests.tests):
            _reject(
                "the tests did not run",
                f"{self._suite.name} exits with 0 on this change, but its JUnit XML is missing or "
                f"empty, where the base has {len(expected)} tests. Let the tests run to their end.",
            )
        skipped = expected & (self._result.that(Status.SKIPPED) | old_tests.that(Status.SKIPPED))
        deleted = expected - (self._result.tests.keys() & old_tests.tests.keys())
        # Failures behind an exit status of 0, unless the base lets the same ones pass.
        hidden = self._result.that(*_BROKE) - (set() if base.problem else base.that(*_BROKE))
        losses = {"deleted": deleted, "newly skipped": skipped - deleted, "silenced": hidden}
        if found := {what: tests for what, tests in losses.items() if tests}:
            _reject(
                "tests were lost: " + ", ".join(f"{len(found[what])} {what}" for what in found),
                "".join(f"{what.capitalize()}:{_listed(found[what])}\n" for what in found)
                + "Bring these tests back under their old names, and make the code pass them.",
            )
        return "so did the base's tests, with none deleted or newly skipped"

    def _new_tests_on_old_code(self, base: Run, old_tests: Run) -> str:
        run = self._run("the change's tests on the base", at_base=True, swapped=self._changed)
        if not run.problem:
            self._reject_for_no_test(f"These pass on the base too:{_listed(self._changed)}")
        if run.tests and self._result.tests:
            if not (proof := self._proof(base, old_tests, run)):
                self._reject_for_no_test(
                    "On the base, no test fails that is new or changed and passes on this change."
                )
            return f"the base fails {_in_short(proof)}"
        if base.problem and self._old_files:
            reason = (
                f"{self._suite.name} fails on the base with or without the change's tests, so "
                "must_fail_on_base cannot tell whether they fail. Have it write JUnit XML"
            )
            raise Verdict(Outcome.failure(reason, evidence={"stdout": base.output}))
        return "the change's tests fail on the base"

    def _proof(self, base: Run, old_tests: Run, run: Run) -> set[str]:
        """The tests that pass now, fail on the base, and did not fail there already."""
        passing = self._result.that(Status.PASSED)
        proof = (passing & run.that(*_BROKE)) - base.that(*_BROKE)
        # A file that cannot be loaded is reported as one error, in place of its tests.
        for unloaded in run.that(Status.ERROR) - self._result.tests.keys():
            inside = {test for test in passing if test.startswith(f"{unloaded}.")}
            new = inside - old_tests.tests.keys()
            proof |= new if new or unloaded in base.tests else inside
        return proof

    def _reject_for_no_test(self, why: str) -> NoReturn:
        _reject(
            "no test shows that the change is needed",
            f"{why}\nAdd a test that fails without the change and passes with it.",
        )


def _reject(summary: str, feedback: str) -> NoReturn:
    raise Verdict(Outcome.rejection(feedback, summary))


def _listed(names: Collection[str]) -> str:
    shown = [first_line(name, 200) for name in sorted(names)[:_MOST_LISTED]]
    more = [f"and {len(names) - len(shown)} more"] if len(names) > len(shown) else []
    return "".join(f"\n  {line}" for line in [*shown, *more])


def _in_short(names: Collection[str]) -> str:
    more = f" and {len(names) - 1} more" if len(names) > 1 else ""
    return first_line(min(names), 200) + more
