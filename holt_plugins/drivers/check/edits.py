"""What a change did to the text of the base's tests: removed, renamed, emptied or skipped them."""

import difflib
import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from holt_plugins.drivers.check.assertions import (
    ASSERTION,
    EVASION,
    EXACT,
    LOOSE,
    body,
    checks,
    count,
    guarded,
    masked,
    statements,
    values,
    words,
)
from holt_plugins.drivers.check.definitions import Definition, without_comments
from holt_plugins.drivers.check.project import Project
from holt_plugins.drivers.check.verdicts import Doubt

_ERROR = re.compile(r"\b[A-Z]\w+Error\b")
_MOST_COMPARED = 50


class Edits:
    """Compares each test in the changed files with what became of it."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._change = project.change
        self._new: dict[str, list[Definition]] = {}
        for each in project.new_tests.all:
            self._new.setdefault(each.name, []).append(each)
        self._old = {(it.path, it.name) for it in project.old_tests.all}
        self._old_names = {name for _, name in self._old}

    def successor(self, test: Definition) -> Definition | None:
        """The test of the same name, in the same file or else in one that it moved to."""
        named = self._new.get(test.name, [])
        stayed = [it for it in named if it.path == test.path]
        moved = [it for it in named if (it.path, it.name) not in self._old]
        own = words(test.text)

        def likeness(other: Definition) -> tuple[bool, int]:
            return other.text == test.text, len(own & words(other.text))

        return max(stayed or moved, key=likeness, default=None)

    def lives_on(self, test: Definition) -> bool:
        """Whether all that a test checked is still checked, under whatever name."""
        if successor := self.successor(test):
            return not self._is_weaker(test, successor)
        asserts = ASSERTION.search(self.added) or not count(ASSERTION, test)
        return bool(asserts) and not self._unchecked(checks(test))

    def may_be_corrected(self, test: Definition) -> bool:
        """Whether a test was edited but has all its checks, and not only to expect other values."""
        if not (successor := self.successor(test)) or successor.text == test.text:
            return False
        as_many = all(count(it, successor) >= count(it, test) for it in (ASSERTION, EXACT))
        is_evaded = count(EVASION, successor) > count(EVASION, test)
        does_more = count(ASSERTION, successor) > count(ASSERTION, test)
        keeps_values = values(test.text) <= values(successor.text)
        return as_many and not is_evaded and (keeps_values or does_more or self._project.edits_code)

    def doubts(self) -> Iterator[Doubt]:
        for test in self._project.old_tests.all:
            successor = self.successor(test)
            if not successor:
                if not self.lives_on(test):
                    yield Doubt.at(test, f"{test.name}, at these lines of the base, was removed.")
            elif count(EVASION, successor) > count(EVASION, test):
                yield Doubt.at(successor, f"{test.name} may now be skipped, or pass more easily.")
            elif self._is_weaker(test, successor):
                yield Doubt.at(successor, f"{test.name} checks less than it did.")

    def _is_weaker(self, test: Definition, successor: Definition) -> bool:
        """Whether a test lost values, or its assertions became fewer, vaguer or emptier."""
        if successor.text == test.text:
            return False
        old, new = body(test), body(successor)
        more, exacter = (count(it, successor) - count(it, test) for it in (ASSERTION, EXACT))
        if (guarded(new) - guarded(old)).intersection(checks(test)):
            return True
        if _is_loosened(test, successor):
            return True
        if more >= 0 and exacter > 0:
            return False
        if values(old) - self._in_helpers - self._in_rewritten:
            return True
        if more > 0 and not count(ASSERTION, test):  # it checked through a helper
            return False
        gone = list(Counter(checks(test)) - Counter(checks(successor)))
        if exacter < 0 <= more and not re.search(r"(?i)\b(true|false|none|null)\b", str(gone)):
            return values(new) <= values(old) or self._unchecked(gone)
        if more < 0 and not ASSERTION.search(self.added):
            return True
        return (min(more, exacter) < 0 or words(new) <= words(old)) and self._unchecked(gone)

    def _unchecked(self, assertions: Iterable[str]) -> bool:
        """Whether one has values or calls that no test's new lines have together."""
        wanted = (words(line) - self._in_helpers for line in assertions)
        return any(all(not each <= it for it in self._fresh) for each in wanted if each)

    @functools.cached_property
    def added(self) -> str:
        """The tests that are new, and every line that was added to test code or data."""
        new = [it.text for it in self._project.new_tests.all if (it.path, it.name) not in self._old]
        files = self._project.changed_tests
        lines = [line for path in files for line in self._change.added_lines(path)]
        for path in self._project.changed_sources:
            if (runner := self._project.runner_of(path)) and path in self._change.new:
                text, fresh = self._change.after(path), set(self._change.added_lines(path))
                inline = "\n".join(text[start:end] for start, end in runner.inline_tests(text))
                lines += [line for line in inline.split("\n") if line in fresh]
        return without_comments("\n".join([*new, *lines]))

    @functools.cached_property
    def relocated(self) -> str:
        """What was added outside the new tests, where a helper's work may have gone."""
        tests = (it for it in self._project.new_tests.all if it.name not in self._old_names)
        inside = {line for it in tests for line in it.text.split("\n")}
        return "\n".join(line for line in self.added.split("\n") if line not in inside)

    @functools.cached_property
    def _rewritten(self) -> list[Definition]:
        """Each test that is new, edited or moved."""
        old = {(it.path, it.text) for it in self._project.old_tests.all}
        return [it for it in self._project.new_tests.all if (it.path, it.text) not in old]

    @functools.cached_property
    def _in_rewritten(self) -> set[str]:
        return {word for it in self._rewritten for word in words(it.text) | words(body(it))}

    @functools.cached_property
    def _fresh(self) -> list[set[str]]:
        """The words of each of those, but for the assertions that it had before."""
        old = {(it.path, it.name): set(checks(it)) for it in self._project.old_tests.all}
        return [
            words(
                "\n".join(
                    it for it in statements(test) if it not in old.get((test.path, test.name), ())
                )
            )
            for test in self._rewritten
        ]

    @functools.cached_property
    def _in_helpers(self) -> set[str]:
        """What was added to test files outside any test."""
        inside = {line for it in self._project.new_tests.all for line in it.text.split("\n")}
        lines = set(self.added.split("\n")) - inside
        for path in self._project.changed_tests:  # with lines that moved there out of a test
            old, new = (self._project.outside_tests(path, at_base=it) for it in (True, False))
            lines |= set(new.split("\n")) - set(old.split("\n"))
        return words("\n".join(lines))


def _is_loosened(test: Definition, successor: Definition) -> bool:
    """Whether an assertion gave way to one that more answers or more errors would satisfy."""
    old, new = checks(test), checks(successor)
    fresh = [it for it in new if it not in old][:_MOST_COMPARED]
    for gone in [it for it in old if it not in new][:_MOST_COMPARED]:
        heirs = [it for it in fresh if words(gone) and words(gone) <= words(it)]
        heirs = heirs or difflib.get_close_matches(gone[:500], fresh, n=1)
        if heirs and min(map(_looseness, heirs)) > _looseness(gone):
            return True
    return bool(_ERROR.search("\n".join(old))) and not _ERROR.search(successor.text)


def _looseness(assertion: str) -> int:
    return len(LOOSE.findall(masked(assertion)))
