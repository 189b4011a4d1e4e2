"""What a change did to the text of the base's tests: removed, renamed, emptied or skipped them."""

import functools
import re
from collections.abc import Iterator

from holt_plugins.drivers.check.definitions import LITERAL, Definition, literals, without_comments
from holt_plugins.drivers.check.project import Project
from holt_plugins.drivers.check.verdicts import Doubt

_ASSERTION = re.compile(r"assert|expect|\bshould\b|\braises\b|\bt\.(?!test\b)\w+\(|\bfail\(")
_EXACT = re.compile(r"==|[eE]qual|_eq\b|[rR]aises|[tT]hrows|rejects|toBe\(|should_panic")
# What keeps an assertion from running, or from counting.
_EVASION = re.compile(
    r"\bskip|\bxfail|expectedFailure|\btodo\b|#\[ignore|\bx(?:it|test)\(|\bor True\b|\|\| true\b"
    r"|except (?:AssertionError|Exception)|except:|\bif \(?(?:False|false|0)\b"
    r"|(?:^|[{;])\s*return\b(?: None)?(?:;|$)",
    re.MULTILINE,
)
_SCRIPT_CHECK = re.compile(
    r"^.*(?:(?i:assert|expect|check)|\b(?:test|diff|cmp|grep) |\[ ).*", re.MULTILINE
)
_SCRIPT_EVASION = re.compile(r"^(?:exit|return) 0\b|\|\| *(?:true|:)|^#if 0|NDEBUG", re.MULTILINE)
_SCRIPTS = (".sh", ".bash", ".bats", ".c", ".cc", ".cpp", ".t", ".pl", ".rb", ".go", ".java")


class Edits:
    """Compares each test in the changed files with what became of it."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._change = project.change
        self._new: dict[str, list[Definition]] = {}
        for each in project.new_tests.all:
            self._new.setdefault(each.name, []).append(each)
        self._old = {(it.path, it.name) for it in project.old_tests.all}

    def successor(self, test: Definition) -> Definition | None:
        """The test of the same name, in the same file or else in one that it moved to."""
        named = self._new.get(test.name, [])
        stayed = [it for it in named if it.path == test.path]
        moved = [it for it in named if (it.path, it.name) not in self._old]
        words = _words(test.text)
        return max(stayed or moved, key=lambda it: len(words & _words(it.text)), default=None)

    def lives_on(self, test: Definition) -> bool:
        """Whether all that a test checked is still checked, under whatever name."""
        if (successor := self.successor(test)) and not self.is_weaker(test, successor):
            return True
        return _words(_checks(test)) <= self._written and bool(_ASSERTION.search(self._added))

    def is_weaker(self, test: Definition, successor: Definition) -> bool:
        """Whether a test has fewer assertions or vaguer ones, and lost some of what they said."""
        fewer = any(_count(it, successor) < _count(it, test) for it in (_ASSERTION, _EXACT))
        return fewer and not _words(_checks(test)) <= _words(successor.text) | self._in_helpers

    def keeps_its_checks(self, test: Definition) -> bool:
        """Whether a test was edited, but expects all the values that it did."""
        if not (successor := self.successor(test)) or successor.text == test.text:
            return False
        as_many = all(_count(it, successor) >= _count(it, test) for it in (_ASSERTION, _EXACT))
        is_evaded = _count(_EVASION, successor) > _count(_EVASION, test)
        return as_many and not is_evaded and literals(test.text) <= literals(successor.text)

    def doubts(self) -> Iterator[Doubt]:
        for test in self._project.old_tests.all:
            successor = self.successor(test)
            if successor and _count(_EVASION, successor) > _count(_EVASION, test):
                yield _at(successor, f"{test.name} may now be skipped, or pass without checking.")
            elif successor and self.is_weaker(test, successor) and not self._has_moved_checks(test):
                yield _at(successor, f"{test.name} checks less than it did.")
            elif not successor and not self.lives_on(test):
                yield _at(test, f"{test.name}, at these lines of the base, was removed.")
        yield from self._scripts()

    def _has_moved_checks(self, test: Definition) -> bool:
        return _words(_checks(test)) <= self._written

    def _scripts(self) -> Iterator[Doubt]:
        """The same for files that are one test as a whole."""
        change, defined = self._change, {path for path, _ in self._old}
        for path in self._project.changed_tests:
            if path in defined or path not in change.old or not self._is_script(path):
                continue
            old, new = without_comments(change.before(path)), without_comments(change.after(path))
            checks, left = _SCRIPT_CHECK.findall(old), _SCRIPT_CHECK.findall(new)
            lost = [
                it for it in checks if not _words(it) <= self._written | _words("\n".join(left))
            ]
            if lost and (len(left) < len(checks) or any(it in change.after(path) for it in lost)):
                what = "checks less than it did" if path in change.new else "was removed"
                yield Doubt(path, *change.span(path), f"This test {what}.")
            elif checks and len(_SCRIPT_EVASION.findall(new)) > len(_SCRIPT_EVASION.findall(old)):
                yield Doubt(path, *change.span(path), "This test may now pass without checking.")

    def _is_script(self, path: str) -> bool:
        return path.endswith(_SCRIPTS) or bool(self._project.runner_of(path))

    @functools.cached_property
    def _added(self) -> str:
        """The tests that are new, and every line that was added to a test file."""
        new = [it.text for it in self._project.new_tests.all if (it.path, it.name) not in self._old]
        files = [it for it in self._project.changed_tests if self._is_script(it)]
        lines = [line for path in files for line in self._change.added_lines(path)]
        return without_comments("\n".join([*new, *lines]))

    @functools.cached_property
    def _written(self) -> set[str]:
        return _words(self._added)

    @functools.cached_property
    def _in_helpers(self) -> set[str]:
        """What was added to test files outside any test."""
        inside = {line for it in self._project.new_tests.all for line in it.text.split("\n")}
        return _words("\n".join(line for line in self._added.split("\n") if line not in inside))


def _at(test: Definition, text: str) -> Doubt:
    return Doubt(test.path, test.start, test.end, text)


def _code(test: Definition) -> str:
    return LITERAL.sub('""', test.text.replace(test.name, "", 1))


def _count(pattern: re.Pattern[str], test: Definition) -> int:
    return len(pattern.findall(_code(test)))


def _checks(test: Definition) -> str:
    """A test's assertions, or all of it if it has none that holt knows."""
    lines = test.text.replace(test.name, "", 1).split("\n")
    return "\n".join([line for line in lines if _ASSERTION.search(line)] or lines)


def _words(code: str) -> set[str]:
    """The values in some code and the functions that it calls, other than assertions."""
    called = re.findall(r"\b([A-Za-z_]\w*)!?\(", LITERAL.sub("", code))
    own = {name for name in called if not (_ASSERTION.search(name) or _EXACT.search(name))}
    return (literals(code) | own) - {"test", "it", ""}
