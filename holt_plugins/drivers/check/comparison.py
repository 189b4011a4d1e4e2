"""Compares three runs: the base, the new code under the base's tests, and the change as it is."""

import dataclasses
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from holt_plugins.drivers.check import helpers
from holt_plugins.drivers.check.definitions import Definition
from holt_plugins.drivers.check.edits import Edits
from holt_plugins.drivers.check.feedback import Feedback
from holt_plugins.drivers.check.project import Project
from holt_plugins.drivers.check.results import Runs, Status, family_of, missing_from, own_name
from holt_plugins.drivers.check.verdicts import OLD_TESTS_FAIL, TESTS_LOST, Doubt

_MOST_LOCATED = 50


class Comparison:
    """Finds what needs a reader. `restored` are the files that were put back for the old tests."""

    def __init__(
        self, project: Project, runs: Runs, restored: Sequence[str], feedback: Feedback
    ) -> None:
        self._project = project
        self._change = project.change
        self._runs = runs
        self._base, self._old, self._result = runs.base, runs.old, runs.result
        self._restored = restored
        self._feedback = feedback
        self._edits = Edits(project)

    def judge(self) -> tuple[str, list[Doubt]]:
        """What was compared, for the approval, and the doubts."""
        broken, lost = list(self._broken_tests()), list(self._lost_tests())
        places = {(it.path, it.start) for it in (*broken, *lost)}
        found = (*self._edits.doubts(), *helpers.doubts(self._project, self._edits))
        edited = [it for it in found if (it.path, it.start) not in places]
        if broken:
            said = "the base's tests did not"
        elif not self._base.tests:
            said = "so did the base's tests; no JUnit XML shows which were deleted or skipped"
        else:
            said = "so did the base's tests" + ", with none deleted or newly skipped" * (not lost)
        return said, [*broken, *lost, *edited]

    def _broken_tests(self) -> Iterator[Doubt]:
        """Tests that pass only as the change has them."""
        old, restored = self._old, self._restored
        broken = old.broken - self._result.broken
        if not restored or not (broken or (old.problem and not old.broken)):
            return
        named = self._change.named_tests.intersection(restored)
        evidence = f"\nWith them as they were:\n{self._feedback.output(old)}"
        unplaced = set(broken)
        for test in sorted(broken)[:_MOST_LOCATED]:
            if place := self._edited_place(test):
                unplaced -= {it for it in broken if family_of(it) == family_of(test)}
                text = f"As the base has it, {place.name} fails on the new code."
                weakens = OLD_TESTS_FAIL if place.path in named or test in self._base.broken else ""
                yield Doubt(place.path, place.start, place.end, text, weakens, evidence)
        if unplaced or not broken:
            who = self._feedback.in_short(unplaced) if broken else "the suite"
            text = f"Without this change, {who} fails on the new code."
            edited = [it for it in restored if not self._change.only_adds_to(it)]
            for path in edited or restored:
                weakens = OLD_TESTS_FAIL if named else ""
                yield Doubt(path, *self._change.span(path), text, weakens, evidence)

    def _edited_place(self, test: str) -> Definition | None:
        if not (source := self._project.old_tests.find(test)):
            return None
        successor = self._edits.successor(source)
        return None if successor and successor.text == source.text else successor or source

    def _lost_tests(self) -> Iterator[Doubt]:
        """Tests that passed on the base or on the new code, and that the change no longer runs."""
        base, old, result = self._base, self._old, self._result
        passed = base.that(Status.PASSED) | old.that(Status.PASSED)
        by_code = base.that(Status.PASSED) & old.that(Status.SKIPPED)
        gone_by_code = set() if self._runs.did_not_load else missing_from(old, base.tests)
        skipped = by_code | self._newly_skipped(passed)
        missing = missing_from(result, old.tests) & old.that(Status.PASSED)
        missing |= gone_by_code & base.that(Status.PASSED)
        spare = result.that(Status.PASSED) - base.tests.keys()
        losses = {"deleted": self._not_renamed(missing, spare), "newly skipped": skipped}
        losses = {what: tests for what, tests in losses.items() if tests}
        counts = ", ".join(f"{len(tests)} {what}" for what, tests in losses.items())
        # With no `on_doubt`, only a runner's own JUnit XML is grounds for a rejection.
        weakens = f"{TESTS_LOST}: {counts}" if base.is_junit else ""
        for what, tests in losses.items():
            evidence = self._feedback.listed(what.capitalize(), tests)
            verb = "no longer runs" if what == "deleted" else "is now skipped"
            for doubt in self._at_tests(tests, verb):
                yield dataclasses.replace(doubt, weakens=weakens, evidence=evidence)

    def _newly_skipped(self, passed: set[str]) -> set[str]:
        """Those that the change skips. Counting allows for namesakes that changed places."""
        now = self._result.that(Status.SKIPPED)
        more = Counter(map(family_of, now)) - Counter(
            map(family_of, self._old.that(Status.SKIPPED))
        )
        return {test for test in passed & now if more[family_of(test)]}

    def _not_renamed(self, missing: set[str], spare: set[str]) -> set[str]:
        """Those for which no new, passing test can stand."""
        families = {family_of(test) for test in self._result.tests}
        moved = Counter(map(own_name, spare))
        lost = set()
        for test in sorted(missing):
            source = self._project.old_tests.find(test)
            if moved[own_name(test)] > 0 and not (source and self._edits.successor(source) is None):
                moved[own_name(test)] -= 1
            elif not source:
                lost |= {test} if len(spare) < len(missing) else set()
            elif family_of(test) in families and test != family_of(test) and " #" not in test:
                lost.add(test)  # it has fewer parameters
            elif not (spare and self._edits.lives_on(source)) or self._is_unrun(source):
                lost.add(test)
        return lost

    def _is_unrun(self, source: Definition) -> bool:
        """Whether a test is still written, but no test of that name is reported."""
        names = (family_of(test) for test in self._result.tests)
        return bool(self._edits.successor(source)) and not any(
            it.endswith(source.name) for it in names
        )

    def _at_tests(self, tests: Collection[str], what: str) -> Iterator[Doubt]:
        unplaced = set(tests)
        for test in sorted(tests)[:_MOST_LOCATED]:
            if source := self._project.old_tests.find(test):
                unplaced -= {it for it in tests if family_of(it) == family_of(test)}
                place = self._edits.successor(source)
                where = "" if place else ", at these lines of the base,"
                place = place or source
                text = f"{source.name}{where} {what}."
                yield Doubt(place.path, place.start, place.end, text)
        if unplaced:
            text = f"Since this change, {self._feedback.in_short(unplaced)} {what}."
            for path in (self._restored or self._change.paths)[:5]:
                yield Doubt(path, *self._change.span(path), text)
